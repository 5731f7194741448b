package trace

import (
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/tree"
)

// BrokenFiles returns a fault for each file of a failed Kustomization that is missing or
// holds no valid manifests. kustomize stops at the first, so this follows the raw files.
// The lines are marked as secret, since no build says what they hold.
func (t *Tracer) BrokenFiles(u *engine.Unit) []Diagnosis {
	files, err := u.Result.Files.Tree()
	if err != nil {
		return nil
	}
	s := &survey{build: t.build(u), files: files, seen: map[string]bool{}}
	s.directory(tree.Clean(u.Kustomization.Spec.Path), true)

	var all []Diagnosis
	for _, f := range s.faults {
		d := Diagnosis{Spot: t.resolve(u, f.at, 0), Message: f.message, Hint: f.hint, Unparsed: f.unparsed}
		d.Secret = true
		all = append(all, d)
	}
	return all
}

// A survey looks at every file that a build would read.
type survey struct {
	*build
	files  tree.Tree
	seen   map[string]bool
	faults []*fault
}

func (s *survey) directory(dir string, isRoot bool) {
	layer := &kustomize.Layer{File: kustomize.FindFile(s.files, dir)}
	switch {
	case layer.File == "" && isRoot && !s.cluster.Plain:
		layer.File, layer.Generated = path.Join(dir, "kustomization.yaml"), true
		layer.Resources, _ = kustomize.Scan(s.files, dir) // The build has reported any failure.
	case layer.File == "" || !s.isWithinLimits(layer.File):
		return
	case yaml.Unmarshal(read(s.unit.Result.Files, layer.File), &layer.Kustomization) != nil:
		s.add(s.syntaxFault(layer.File))
		return
	}
	for _, ref := range layer.References() {
		if name := layer.Resolve(ref.Target); !ref.IsRemote() && !s.seen[name] && !strings.HasPrefix(name, "..") {
			s.seen[name] = true
			s.reference(layer, ref, name)
		}
	}
}

func (s *survey) reference(layer *kustomize.Layer, ref kustomize.Reference, name string) {
	field := ref.Field[0]
	isResource := field == "resources" || field == "bases"
	switch kind := tree.KindOf(s.files, name); {
	case kind == tree.Directory && ref.Base:
		s.directory(name, false)
	case !isResource && !strings.HasPrefix(field, "patches"):
	case kind == tree.Missing && !strings.Contains(ref.Target, ": "): // A patch may stand in place of its file.
		f := &fault{at: s.inLayer(layer, Query{Path: ref.Field})}
		f.message, f.hint = s.whyMissing(name)
		s.add(f)
	case kind == tree.File && s.isWithinLimits(name):
		if isResource {
			s.add(s.fileFault(layer, name, true))
		} else {
			s.add(s.syntaxFault(name))
		}
	}
}

func (s *survey) isWithinLimits(name string) bool {
	return s.cluster.Run.Limits.CheckYAML(name, read(s.unit.Result.Files, name)) == nil
}

func (s *survey) add(f *fault) {
	if f != nil {
		s.faults = append(s.faults, f)
	}
}
