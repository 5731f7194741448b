package preflux_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A later version of any of these renders differently from Flux 2.10. See
// docs/recording.md for how to move to another Flux.
func TestRenderingLibrariesAreFluxs(t *testing.T) {
	module := string(must(os.ReadFile("go.mod")))
	for _, pin := range []string{
		"sigs.k8s.io/kustomize/api v0.21.1", "github.com/fluxcd/pkg/kustomize v1.41.0",
		"github.com/fluxcd/pkg/ssa v0.77.0",
		"github.com/fluxcd/pkg/chartutil v1.35.0", "github.com/fluxcd/pkg/envsubst v1.9.0", "helm.sh/helm/v4 v4.3.3",
		"go.yaml.in/yaml/v3 v3.0.5",
	} {
		if !strings.Contains(module, "\t"+pin+"\n") && !strings.Contains(module, "\t"+pin+" ") {
			t.Errorf("go.mod does not require %s", pin)
		}
	}
	if strings.Contains(module, "\nreplace") {
		t.Error("go.mod has a replace directive, which breaks go install")
	}
}

// layers has the packages from the top down. Each may import only those after it.
var layers = strings.Fields(`cmd cli . workspace recorder testserver fixture report config fix envsubst check merge
	ready trace engine entry diff resourceset helm kustomize postbuild admission apiserver flux sops source gitrev guard
	secrecy cache tree near objecttest result object plaintemplate plainyaml limit option memo parallel collector`)

func TestImportsPointDown(t *testing.T) {
	layerOf := func(dir string) int {
		top, _, _ := strings.Cut(strings.TrimPrefix(filepath.ToSlash(dir), "internal/"), "/")
		return slices.Index(layers, top)
	}
	err := filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		for _, imported := range must(parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)).Imports {
			dir, own := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), "github.com/preflux/preflux")
			if from := layerOf(filepath.Dir(name)); own && (from < 0 || layerOf(filepath.Join(".", dir)) < from) {
				t.Errorf("%s imports %s", name, imported.Path.Value)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
