package preflux_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/option"
)

func ExampleTest() {
	report, err := preflux.Test(context.Background(), preflux.Options{Path: "examples/mistakes", NoCache: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Println(finding.Severity, finding.Rule, "in", finding.Unit)
	}
	// Output: error substitution-type in Kustomization/flux-system/web
}

func ExampleRender() {
	build, err := preflux.Render(context.Background(), preflux.Options{
		Path: "examples/demo", Select: preflux.Selector{Kind: "Kustomization", Name: "web"}, NoCache: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, o := range build.Units[0].Objects {
		fmt.Println(o.Kind, o.Name)
	}
	// Output:
	// Deployment web
	// Service web
	// ConfigMap web-8dgt55c9k4
}

func ExampleDiff() {
	// Base: "main" would compare with a Git revision.
	before, err := os.MkdirTemp("", "before")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(before)
	_ = os.CopyFS(before, os.DirFS("examples/demo"))
	_ = os.WriteFile(filepath.Join(before, "apps/web/service.yaml"), nil, 0o644)

	difference, err := preflux.Diff(context.Background(), preflux.Options{
		Path: "examples/demo", PathOrig: before, NoCache: true,
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, change := range difference.Changes {
		fmt.Println(change.Status, change.Kind, change.Name)
	}
	// Output: added Service web
}

func ExampleOpen() {
	ctx := context.Background()
	workspace, err := preflux.Open(ctx, preflux.Config{Path: "examples/demo", NoCache: true})
	if err != nil {
		log.Fatal(err)
	}
	defer workspace.Close()

	// Each call sees the files as they are then, and renders only what they have changed.
	for _, name := range []string{"web", "cache"} {
		report, err := workspace.Test(ctx, option.Call{Select: option.Selector{Kind: "Kustomization", Name: name}})
		if err != nil {
			fmt.Println(err)
			return
		}
		fmt.Println(name, "fails:", report.Failed)
	}
	// Output:
	// web fails: false
	// cache fails: false
}
