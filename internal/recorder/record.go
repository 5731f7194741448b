package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/testserver"
)

// bootstrap is what "flux bootstrap" leaves in a cluster.
const bootstrap = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m0s, ref: {branch: main}, url: "` + testserver.CaseURL + `"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 10m0s, path: ./` + testserver.CaseEntry +
	`, prune: true, sourceRef: {kind: GitRepository, name: flux-system}}
`

// record records or checks one case. It must have a network namespace to itself.
func record(ctx context.Context, dir string, o options) error {
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	c, err := testserver.LoadCase(dir)
	if err != nil {
		return err
	}
	filesOf := testserver.PackFiles
	if o.check {
		filesOf = testserver.RecordedFiles
	}
	files, err := filesOf(c.Dir)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", c.Name+".")
	if err != nil {
		return err
	}
	if o.keep {
		fmt.Println("keeping", work)
	} else {
		defer os.RemoveAll(work)
	}
	checkout, err := serve(ctx, c, work, files)
	if err != nil {
		return err
	}
	result, err := runFlux(ctx, c, o.programs, work, checkout)
	if err != nil {
		return err
	}
	expected := filepath.Join(c.Dir, "expected.json")
	served := filepath.Join(c.Dir, "served.json")
	switch {
	case o.check:
		return compare(expected, result)
	case len(files) == 0:
		return errors.Join(writeJSON(expected, result), os.RemoveAll(served))
	}
	return errors.Join(writeJSON(expected, result), writeJSON(served, files))
}

// serve serves the case's sources until this process ends, and returns its own repository.
func serve(ctx context.Context, c *testserver.Case, work string, files testserver.Files) (checkout string, err error) {
	if _, err := output(ctx, work, "ip", "link", "set", "lo", "up"); err != nil {
		return "", err
	}
	checkout, handler, err := testserver.LayOutCase(c.Dir, work, files)
	if err != nil {
		return "", err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", testserver.CaseAddress)
	if err != nil {
		return "", err
	}
	//nolint:errcheck // Flux reports a source that does not answer.
	go (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener)
	return checkout, nil
}

func runFlux(ctx context.Context, c *testserver.Case, programs, work, checkout string) (object, error) {
	installed, err := installedVersions(programs)
	if err != nil {
		return nil, err
	}
	cluster := newCluster(ctx, programs, work)
	defer cluster.stop()
	if err := cluster.startAPI(); err != nil {
		return nil, err
	}
	if c.Supply != "" {
		if err := cluster.apply(c.Supply, ""); err != nil {
			return nil, err
		}
	}
	if err := cluster.startFlux(c.Flags); err != nil {
		return nil, err
	}
	var result object
	if c.IsMerge {
		result, err = cluster.merge(checkout)
	} else {
		result, err = cluster.install()
	}
	if err != nil {
		return nil, err
	}
	var version struct{ GitVersion string }
	err = cluster.get("/version", &version)
	installed["kubernetes"] = version.GitVersion
	result["recordedWith"] = installed
	return result, err
}

// install bootstraps Flux, and returns the recording.
func (c *cluster) install() (object, error) {
	if err := c.apply("-", bootstrap); err != nil {
		return nil, err
	}
	return c.converge("round")
}

func compare(expected string, result object) error {
	var before, now any
	data, err := os.ReadFile(expected)
	if err != nil {
		return err
	}
	if err := errors.Join(json.Unmarshal(data, &before), json.Unmarshal(encode(result), &now)); err != nil {
		return err
	}
	if diff := cmp.Diff(before, now); diff != "" {
		return fmt.Errorf("- %s\n+ recorded now\n%s", expected, diff)
	}
	return nil
}

func writeJSON(name string, value any) error {
	return os.WriteFile(name, encode(value), 0o644) //nolint:gosec // It is a file of the project.
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // All of it was decoded from JSON.
	}
	return out.Bytes()
}

// decode keeps each number as it is written.
func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
