package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The release that the cases are recorded with: Flux 2.10.
const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.4.16"
)

var controllers = []controller{
	{name: "source-controller", version: "v1.10.3", flags: []string{
		"--storage-path=artifacts", "--storage-addr=127.0.0.1:9090", "--storage-adv-addr=127.0.0.1:9090",
	}},
	// One apply at a time, so that the first error is always the same one.
	{name: "kustomize-controller", version: "v1.10.3", flags: []string{"--concurrent-ssa=1"}},
	{name: "helm-controller", version: "v1.7.3"},
}

type controller struct {
	name, version string
	flags         []string
}

func install(ctx context.Context, programs string) error {
	if err := os.MkdirAll(programs, 0o750); err != nil {
		return err
	}
	_, err := output(ctx, programs, "micromamba", "create", "--quiet", "--yes", "--prefix",
		filepath.Join(programs, "conda"),
		"--override-channels", "--channel", "conda-forge",
		"etcd="+etcdVersion, "kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion)
	if err != nil {
		return err
	}
	versions := map[string]string{}
	for _, c := range controllers {
		fmt.Println("building", c.name, c.version)
		if err := c.build(ctx, programs); err != nil {
			return fmt.Errorf("%s %s: %w", c.name, c.version, err)
		}
		versions[c.name] = c.version
	}
	return writeJSON(filepath.Join(programs, "versions.json"), versions)
}

// build compiles a controller, and copies its CRDs.
//
// "go install" refuses a module with replace directives, so the controller is a
// tool of a scratch module that repeats them. Each has its own, since a shared
// one would raise some dependencies above those of the release.
func (c controller) build(ctx context.Context, programs string) error {
	scratch := filepath.Join(programs, "src", c.name)
	crds := filepath.Join(programs, "crds", c.name)
	if err := errors.Join(os.RemoveAll(scratch), os.RemoveAll(crds), os.MkdirAll(scratch, 0o750)); err != nil {
		return err
	}
	module := "github.com/fluxcd/" + c.name
	var download struct{ Dir, GoMod string }
	var declared struct {
		Replace []struct {
			Old, New struct{ Path, Version string }
		}
	}
	var err error
	goTool := func(answer any, args ...string) {
		var out []byte
		if err == nil {
			out, err = output(ctx, scratch, "go", args...)
		}
		if err == nil && answer != nil {
			err = json.Unmarshal(out, answer)
		}
	}
	goTool(nil, "mod", "init", "scratch")
	goTool(&download, "mod", "download", "-json", module+"@"+c.version)
	goTool(&declared, "mod", "edit", "-json", download.GoMod)
	for _, r := range declared.Replace {
		if r.New.Version != "" { // not the replacement of its API by a directory
			goTool(nil, "mod", "edit", "-replace="+r.Old.Path+"="+r.New.Path+"@"+r.New.Version)
		}
	}
	goTool(nil, "get", "-tool", module+"@"+c.version)
	goTool(nil, "build", "-ldflags=-s -w", "-o", filepath.Join(programs, "bin", c.name), module)
	if err != nil {
		return err
	}
	return os.CopyFS(crds, os.DirFS(filepath.Join(download.Dir, "config", "crd", "bases")))
}

func output(ctx context.Context, dir, program string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir = dir
	command.Env = append(os.Environ(), "GOWORK=off")
	out, err := command.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil, fmt.Errorf("%s: %w\n%s%s", command, err, out, exit.Stderr)
	}
	return out, err
}

func installedVersions(programs string) (versions map[string]string, err error) {
	data, err := os.ReadFile(filepath.Join(programs, "versions.json"))
	if err != nil {
		return nil, fmt.Errorf("the controllers are not in %s: run the recorder with -install", programs)
	}
	err = json.Unmarshal(data, &versions)
	return versions, err
}
