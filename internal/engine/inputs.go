package engine

import (
	"bytes"
	"errors"
	"io"
	"path"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// An inputComparison compares the files that a failed unit may read, for which
// there is no build to ask. It follows references on one side only: as long as
// the files are equal, so are their references.
type inputComparison struct {
	filePair
	limits limit.Limits
	// placeholders are those of the unit's definition.
	placeholders object.Placeholders
	seen         map[string]bool
	differ       bool
	// unbounded says that any file may be an input, of this unit or of one that
	// it would define.
	unbounded bool
}

func (c *inputComparison) compare(name string) {
	c.differ = c.differ || !c.sameBelow(name)
}

// knownPart returns a path, or the directory in which it lies whatever the
// placeholders in it stand for.
func (c *inputComparison) knownPart(name string) string {
	name = tree.Clean(name)
	for c.placeholders.In(name) {
		name = path.Dir(name)
	}
	return name
}

// chart compares a chart that is kept as files. Unless the release has located
// it, the files are the repository's.
func (c *inputComparison) chart(release *helmv2.HelmRelease, located bool) {
	template, ref := release.Spec.Chart, release.Spec.ChartRef
	switch {
	case ref != nil:
		c.unbounded = located || ref.Kind != "OCIRepository"
		return
	case template == nil || template.Spec.SourceRef == nil:
		return
	case !located && !keepsChartsAsFiles(template.Spec.SourceRef.Kind):
		return
	}
	dir := c.knownPart(template.Spec.Chart)
	c.compare(dir)
	for _, name := range template.Spec.ValuesFiles {
		c.compare(c.knownPart(name))
	}
	files, err := c.after.Tree()
	if err != nil {
		return // The comparison has failed on it too.
	}
	// A dependency may be a chart in any other directory.
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		data, _ := files.ReadFile(path.Join(dir, name)) // A missing file names none.
		c.unbounded = c.unbounded || bytes.Contains(data, []byte("file:"))
	}
}

func keepsChartsAsFiles(sourceKind string) bool {
	return sourceKind != "" && sourceKind != "HelmRepository" && sourceKind != "OCIRepository"
}

// kustomization compares the directory of a Flux Kustomization, and all that it
// leads to.
func (c *inputComparison) kustomization(specPath string, components []string) {
	files, err := c.after.Tree()
	if err != nil {
		c.differ = !c.sameDigest()
		return
	}
	dir := c.knownPart(specPath)
	c.resource(files, dir)
	for _, component := range components {
		c.resource(files, c.knownPart(path.Join(dir, component)))
	}
}

// resource compares a file of manifests, or a directory.
func (c *inputComparison) resource(files tree.Tree, name string) {
	if c.seen[name] || c.differ || c.unbounded {
		return
	}
	c.seen[name] = true
	c.compare(name)
	switch tree.KindOf(files, name) {
	case tree.File:
		data, _ := files.ReadFile(name) // What cannot be read defines nothing.
		c.unbounded = c.unbounded || c.mayDefineReader(data)
	case tree.Directory:
		c.directory(files, name)
	case tree.Missing:
	}
}

func (c *inputComparison) directory(files tree.Tree, dir string) {
	layer := kustomize.Layer{File: kustomize.FindFile(files, dir)}
	if layer.File == "" {
		resources, err := kustomize.Scan(files, dir)
		c.unbounded = c.unbounded || err != nil
		for _, name := range resources {
			c.resource(files, path.Join(dir, name))
		}
		return
	}
	data, err := files.ReadFile(layer.File)
	if err != nil || c.limits.CheckYAML(layer.File, data) != nil || layer.Unmarshal(data) != nil {
		c.unbounded = true
		return
	}
	// The configuration of a plugin can name files of its own.
	if len(layer.Generators)+len(layer.Transformers)+len(layer.Validators) > 0 {
		c.unbounded = true
	}
	for _, ref := range layer.References() {
		name := tree.Clean(layer.Resolve(ref.Target))
		if ref.Base {
			c.resource(files, name)
		} else {
			c.compare(name)
		}
	}
}

// mayDefineReader reports whether a file of manifests may define a unit that
// reads the repository. Patches and variables can send that to any path.
func (c *inputComparison) mayDefineReader(data []byte) bool {
	namesFlux := bytes.Contains(data, []byte("fluxcd."))
	if c.limits.CheckYAML("", data) != nil {
		return namesFlux
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document any
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return false
		case err != nil:
			return namesFlux
		case mayReadRepository(document):
			return true
		}
	}
}

func mayReadRepository(document any) bool {
	switch kind := object.String(document, "kind"); kind {
	case flux.Kustomization, flux.ResourceSet:
		return true
	case flux.HelmRelease:
		return keepsChartsAsFiles(object.String(document, "spec", "chart", "spec", "sourceRef", "kind")) ||
			keepsChartsAsFiles(object.String(document, "spec", "chartRef", "kind"))
	default:
		return strings.HasSuffix(kind, "List") || strings.Contains(kind, "$")
	}
}
