package check

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// nearMiss adds to a finding the object that was probably meant, if there is one.
func (p *Pass) nearMiss(d *draft, id object.ID, u *engine.Unit) bool {
	// What the unit itself would make cannot be what it was meant to read.
	ids := slices.DeleteFunc(p.candidates(id), func(other object.ID) bool {
		return id.Kind == "Secret" && u.Kustomization != nil && u.Result.Object(p.Provider(other)) != nil
	})
	suggest := func(like func(object.ID) bool, hint func(found object.ID) string) bool {
		i := slices.IndexFunc(ids, like)
		if i >= 0 {
			d.Hint = hint(ids[i])
			d.note(p.tracer.Object(ids[i], trace.At()).Pos, "there is %s", ids[i])
		}
		return i >= 0
	}
	beside := func(other object.ID) bool { return other.Kind == id.Kind && other.Namespace == id.Namespace }
	var names []string
	for _, other := range ids {
		if beside(other) {
			names = append(names, other.Name)
		}
	}
	typo := near.Typo(id.Name, names)
	return suggest(func(o object.ID) bool {
		return beside(o) && engine.Unhashed(o.Name) == id.Name
	}, func(found object.ID) string {
		return "kustomize does not add the hash of " + found.Name + " to this field: set disableNameSuffixHash: " +
			"true on the generator, or list the field under nameReference in a configurations file"
	}) || suggest(func(o object.ID) bool {
		return o.Kind != id.Kind && o.Name == id.Name && o.Namespace == id.Namespace
	}, func(found object.ID) string {
		if slices.Contains(d.Spot.Field, "dependsOn") && u.ID.Kind != flux.ResourceSet {
			return "a " + id.Kind + " can depend only on another " + id.Kind +
				": set dependsOn between the Kustomizations that apply the two, or remove this entry"
		}
		return "did you mean kind: " + found.Kind + "?"
	}) || suggest(func(o object.ID) bool {
		return o.Kind == id.Kind && o.Name == id.Name
	}, func(found object.ID) string {
		if id.Group == "" && !slices.Contains(d.Spot.Field, "healthChecks") && !slices.Contains(d.Spot.Field,
			"dependsOn") {
			return fmt.Sprintf("it is in the namespace %s, and Flux reads it only from %s: create a copy there",
				found.Namespace, id.Namespace)
		}
		return "set namespace: " + found.Namespace + " in the reference"
	}) || suggest(func(o object.ID) bool { return beside(o) && o.Name == typo }, func(found object.ID) string {
		return "did you mean " + found.Name + "?"
	}) || p.unlisted(d, id)
}

// kin are the kinds that get mistaken for each other.
var kin = [][]object.ID{
	{{Kind: "ConfigMap"}, {Kind: "Secret"}},
	{{Group: flux.KustomizeGroup, Kind: flux.Kustomization}, {Group: flux.HelmGroup, Kind: flux.HelmRelease}},
	{
		{Group: flux.SourceGroup, Kind: "GitRepository"}, {Group: flux.SourceGroup, Kind: "OCIRepository"},
		{Group: flux.SourceGroup, Kind: "HelmRepository"}, {Group: flux.SourceGroup, Kind: "Bucket"},
	},
}

func (p *Pass) candidates(id object.ID) (ids []object.ID) {
	kinds := []object.ID{{Group: id.Group, Kind: id.Kind}}
	if i := slices.IndexFunc(kin, func(family []object.ID) bool { return slices.Contains(family, kinds[0]) }); i >= 0 {
		kinds = kin[i]
	}
	for _, kind := range kinds {
		for _, placed := range p.List("", kind.Group, kind.Kind) {
			ids = append(ids, placed.ID())
		}
	}
	for _, other := range append(p.DeclaredIDs(), p.OwnSource(), p.Units[0].ID) {
		if slices.Contains(kinds, object.ID{Group: other.Group, Kind: other.Kind}) {
			ids = append(ids, other)
		}
	}
	return ids
}

// unlisted looks for the object in files that lie beside a kustomization of this
// cluster, and that it does not list.
func (p *Pass) unlisted(d *draft, id object.ID) bool {
	for _, file := range p.unread.Get(p.Cluster, p.findUnlisted) {
		if line := p.lineDefining(file, id); line > 0 {
			d.note(result.Pos{File: file, Line: line}, "it is in this file, which no kustomization lists")
			d.hint("add %s to the resources of %s", path.Base(file), kustomize.FindFile(p.Repository, path.Dir(file)))
			return true
		}
	}
	return false
}

// findUnlisted returns the YAML files that no build reads, beside the kustomization files that one does.
func (p *Pass) findUnlisted() (files []string) {
	read := map[string]bool{}
	var dirs []string
	for _, u := range p.Units {
		for _, file := range u.Result.Read() {
			file = p.tracer.InRepository(u.Result.Files, file)
			if !read[file] && kustomize.IsKustomizationFile(file) {
				dirs = append(dirs, path.Dir(file))
			}
			read[file] = true
		}
	}
	for _, dir := range dirs {
		entries, _ := p.Repository.ReadDir(dir)
		for _, entry := range entries {
			file := path.Join(dir, entry.Name)
			if !read[file] && (path.Ext(file) == ".yaml" || path.Ext(file) == ".yml") {
				files = append(files, file)
			}
		}
	}
	return files
}

// lineDefining returns where a raw file appears to define an object, or 0.
func (p *Pass) lineDefining(file string, id object.ID) int {
	data, _ := p.Repository.ReadFile(file)
	if !bytes.Contains(data, []byte(id.Name)) {
		return 0
	}
	pattern := regexp.MustCompile(`(?m)^kind: *["']?` + regexp.QuoteMeta(id.Kind) +
		`\b.*\n(?:[^-\n].*\n|\n)*?(  name: *(?:&\S+ +)?["']?` + regexp.QuoteMeta(id.Name) + `["']?\s*(?:#.*)?$)`)
	if match := pattern.FindSubmatchIndex(data); match != nil {
		return 1 + bytes.Count(data[:match[2]], []byte("\n"))
	}
	return 0
}
