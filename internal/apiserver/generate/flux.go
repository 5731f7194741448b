package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/object"
)

const controllerGen = "sigs.k8s.io/controller-tools/cmd/controller-gen@v0.21.0"

// fluxModules are Flux's API modules. Those without a version are in go.mod.
var fluxModules = []struct{ path, version string }{
	{"github.com/fluxcd/source-controller/api", ""},
	{"github.com/fluxcd/kustomize-controller/api", ""},
	{"github.com/fluxcd/helm-controller/api", ""},
	{"github.com/fluxcd/source-watcher/api/v2", ""},
	{"github.com/fluxcd/notification-controller/api", "v1.10.2"},
	{"github.com/fluxcd/image-reflector-controller/api", "v1.3.0"},
	{"github.com/fluxcd/image-automation-controller/api", "v1.3.0"},
}

// runControllerGen writes the definitions into dir, which it makes a module of
// its own so that go.mod gains nothing.
func runControllerGen(dir string) error {
	get := []string{"get"}
	run := []string{"run", controllerGen, "crd:maxDescLen=0", "output:crd:dir=."}
	for _, module := range fluxModules {
		if module.version == "" {
			var err error
			if module.version, err = moduleField(module.path, "Version"); err != nil {
				return err
			}
		}
		get = append(get, module.path+"/...@"+module.version)
		run = append(run, "paths="+module.path+"/...")
	}
	for _, args := range [][]string{{"mod", "init", "schemas"}, get, run} {
		if _, err := goTool(dir, args...); err != nil {
			return err
		}
	}
	return nil
}

func writeFlux() error {
	dir, err := os.MkdirTemp("", "schemas")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := runControllerGen(dir); err != nil {
		return err
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		return err
	}
	if err := os.RemoveAll("schemas"); err != nil {
		return err
	}
	if err := os.Mkdir("schemas", 0o755); err != nil {
		return err
	}
	table := bytes.NewBufferString("var fluxAPIs = []API{\n")
	for _, file := range files {
		if err := writeDefinition(file, table); err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(file), err)
		}
	}
	table.WriteString("}\n")
	return writeSource("flux_generated.go", table)
}

func writeDefinition(file string, table *bytes.Buffer) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return err
	}
	group := object.String(crd, "spec", "group")
	kind := object.String(crd, "spec", "names", "kind")
	for _, version := range object.List(crd, "spec", "versions") {
		if object.Bool(version, "served") {
			fmt.Fprintf(table, "{%q, %q, %t},\n", group+"/"+object.String(version, "name"), kind,
				object.String(crd, "spec", "scope") == "Namespaced")
		}
	}
	if data, err = json.Marshal(map[string]any{
		"spec": map[string]any{"versions": object.List(crd, "spec", "versions")},
	}); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join("schemas", group+"_"+kind+".json"), append(data, '\n'), 0o644)
}
