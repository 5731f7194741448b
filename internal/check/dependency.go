package check

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
)

// needs reports what a unit reads or waits for, and nothing provides.
func (c *checker) needs(u *engine.Unit) {
	for _, need := range u.Needs {
		// Flux loads variables for each object, so with none it misses nothing.
		idle := need.Field.HasPrefix(object.Path{"spec", "postBuild"}) && len(u.Objects) == 0 && !u.Failed()
		switch {
		case need.Found() || need.Optional || idle:
		case need.Usual && !c.Engine.ClosedWorld && !c.existed("", need.ID):
			c.assume(u, assumedObject(need.ID))
		default:
			c.missing(u, need.ID, c.tracer.Object(need.Of, trace.Query{Path: need.Field}), need.Of)
		}
	}
	if c.RenderOnly {
		return
	}
	for i, dependency := range u.DependsOn {
		id := dependency.ID
		if _, exists := c.Get("", id); exists || c.Unit(id) != nil || c.IsExternal(id) || u.Manifest.Placeholders.In(id.String()) {
			continue
		}
		spot := c.tracer.Unit(u, dependsOn(i))
		if u.Kustomization != nil || u.Release != nil || id.Group == engine.KustomizeGroup || id.Group == engine.HelmGroup || c.Engine.ClosedWorld {
			c.missing(u, id, spot, u.ID)
		} else {
			d := warning(diag.RuleAssumed, spot, "%s waits for %s, which is taken to exist", u.ID, id)
			c.report(u, d.assumeThat(assumedObject(id)).hint("give it with --supply"))
		}
	}
}

func dependsOn(i int) trace.Query {
	return trace.Query{Path: object.Path{"spec", "dependsOn"}.Index(i).Child("name")}
}

const declareHint = "if it is made outside Git, declare it under external in .preflux.yaml (preflux init does that), or give it with --supply"

func (c *checker) missing(u *engine.Unit, id object.ID, spot trace.Spot, by object.ID) {
	if first, told := c.told[id]; told {
		if first == nil {
			c.assume(u, assumedObject(id))
		} else if first != u {
			c.waits[u] = first
		}
		return
	}
	d := failure(diag.RuleDependency, spot, "%s needs %s, which does not exist", by, id).hint(declareHint)
	if id.Group != "" && id.Group != engine.SourceGroup {
		d.hint("correct the name, or add it to the repository; if it is made outside Git, give its manifest with --supply")
	}
	renders := u.Obstacle == nil || u.Obstacle.Kind != engine.NeedMissing
	switch maker := c.mayMake(id, u); {
	case maker != nil && c.fails(maker):
		c.waits[u] = maker
		return
	case maker != nil && !c.fails(maker) && !c.Engine.ClosedWorld:
		d.Message = fmt.Sprintf("%s needs %s, which is taken to come from %s; that is not rendered", by, id, maker.ID)
		if renders || !c.RenderOnly {
			d.assumeThat(assumedObject(id))
		}
	case c.existed("", id):
		d.Message = fmt.Sprintf("%s needs %s, which this change removes", by, id)
		c.nearMiss(d.hint("keep it, or remove the reference too"), id, u)
	case c.nearMiss(d, id, u):
	case id.Kind == "Secret" && !c.Engine.ClosedWorld:
		d.Message = fmt.Sprintf("%s is not in the repository; it is taken to exist, with unknown values", id)
		d.assumeThat(assumedObject(id)).Missing = id
	case id.Group == "" || id.Group == engine.SourceGroup:
		d.Missing = id
	}
	// Where the name is right and the object is made elsewhere, one declaration
	// fixes it for all.
	if stands := c.report(u, d); stands && d.Missing == id {
		c.told[id] = u
	} else if d.Missing == id && d.Severity == diag.Warning {
		c.told[id] = nil
	}
}

// existed reports whether the base has an object or, by its ID's group alone, an
// API group.
func (c *checker) existed(target string, id object.ID) bool {
	if c.Base == nil {
		return false
	}
	_, found := c.Base.Get(target, id)
	return found || c.Base.Declared(id) || id.Kind == "" && len(c.Base.GroupAPIs(target, id.Group)) > 0
}

// fails reports whether a unit that is not rendered has an error of its own.
func (c *checker) fails(u *engine.Unit) bool {
	return u.Failed() && (u.Obstacle == nil || u.Obstacle.Kind != engine.Unknowable && u.Obstacle.Kind != engine.NeedMissing)
}

// mayMake returns a Kustomization that is not rendered, but whose files mention
// an object. Its absence then says nothing.
func (c *checker) mayMake(id object.ID, except *engine.Unit) *engine.Unit {
	for _, u := range c.Units {
		if u == except || u.Kustomization == nil || !u.Failed() && !u.Aside {
			continue
		}
		var files []string
		_ = tree.Walk(c.Repository, path.Join(c.Top, tree.Clean(u.Kustomization.Spec.Path)), func(name string, isDir bool) error {
			if path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" {
				files = append(files, name)
			}
			return nil
		})
		for _, file := range u.Read() {
			files = append(files, c.tracer.InRepository(u.Files, file))
		}
		if slices.ContainsFunc(files, func(file string) bool { return c.lineDefining(file, id) > 0 }) {
			return u
		}
	}
	return nil
}

// lineDefining returns where a raw file appears to define an object, or 0.
func (c *checker) lineDefining(file string, id object.ID) int {
	data, _ := c.Repository.ReadFile(file)
	if !bytes.Contains(data, []byte(id.Name)) {
		return 0
	}
	pattern := regexp.MustCompile(`(?m)^kind: *["']?` + regexp.QuoteMeta(id.Kind) + `\b.*\n(?:[^-\n].*\n|\n)*?(  name: *(?:&\S+ +)?["']?` + regexp.QuoteMeta(id.Name) + `["']?\s*(?:#.*)?$)`)
	if match := pattern.FindSubmatchIndex(data); match != nil {
		return 1 + bytes.Count(data[:match[2]], []byte("\n"))
	}
	return 0
}

// nearMiss adds to a finding the object that was probably meant, if there is one.
func (c *checker) nearMiss(d *draft, id object.ID, u *engine.Unit) bool {
	// What the unit itself would make cannot be what it was meant to read.
	ids := slices.DeleteFunc(c.candidates(id), func(other object.ID) bool {
		return id.Kind == "Secret" && u.Kustomization != nil && u.Object(c.Provider(other)) != nil
	})
	suggest := func(like func(object.ID) bool, hint func(found object.ID) string) bool {
		i := slices.IndexFunc(ids, like)
		if i >= 0 {
			d.Hint = hint(ids[i])
			d.note(c.tracer.Object(ids[i], trace.At()).Pos, "there is %s", ids[i])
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
	return suggest(func(o object.ID) bool { return beside(o) && engine.Unhashed(o.Name) == id.Name }, func(found object.ID) string {
		return "kustomize does not add the hash of " + found.Name + " to this field: set disableNameSuffixHash: true on the generator, or list the field under nameReference in a configurations file"
	}) || suggest(func(o object.ID) bool { return o.Kind != id.Kind && o.Name == id.Name && o.Namespace == id.Namespace }, func(found object.ID) string {
		if id.Group == engine.HelmGroup || id.Group == engine.KustomizeGroup {
			return "a " + id.Kind + " can depend only on another " + id.Kind
		}
		return "did you mean kind: " + found.Kind + "?"
	}) || suggest(func(o object.ID) bool { return o.Kind == id.Kind && o.Name == id.Name }, func(found object.ID) string {
		if id.Group == "" {
			return fmt.Sprintf("it is in the namespace %s, and Flux reads it only from %s: put a copy there", found.Namespace, id.Namespace)
		}
		return "add namespace: " + found.Namespace + " to the reference"
	}) || suggest(func(o object.ID) bool { return beside(o) && o.Name == typo }, func(found object.ID) string {
		return "did you mean " + found.Name + "?"
	}) || c.unlisted(d, id)
}

// kin are the kinds that get mistaken for each other.
var kin = [][]object.ID{
	{{Kind: "ConfigMap"}, {Kind: "Secret"}},
	{{Group: engine.KustomizeGroup, Kind: engine.Kustomization}, {Group: engine.HelmGroup, Kind: engine.HelmRelease}},
	{
		{Group: engine.SourceGroup, Kind: "GitRepository"}, {Group: engine.SourceGroup, Kind: "OCIRepository"},
		{Group: engine.SourceGroup, Kind: "HelmRepository"}, {Group: engine.SourceGroup, Kind: "Bucket"},
	},
}

func (c *checker) candidates(id object.ID) (ids []object.ID) {
	kinds := []object.ID{{Group: id.Group, Kind: id.Kind}}
	if i := slices.IndexFunc(kin, func(family []object.ID) bool { return slices.Contains(family, kinds[0]) }); i >= 0 {
		kinds = kin[i]
	}
	for _, kind := range kinds {
		for _, placed := range c.List("", kind.Group, kind.Kind) {
			ids = append(ids, placed.ID())
		}
	}
	for _, other := range append(c.DeclaredIDs(), c.OwnSource(), c.Units[0].ID) {
		if slices.Contains(kinds, object.ID{Group: other.Group, Kind: other.Kind}) {
			ids = append(ids, other)
		}
	}
	return ids
}

// unlisted looks for the object in files that lie beside a kustomization of this
// cluster, and that it does not list.
func (c *checker) unlisted(d *draft, id object.ID) bool {
	read := map[string]bool{}
	var dirs []string
	for _, u := range c.Units {
		for _, file := range u.Read() {
			if file = c.tracer.InRepository(u.Files, file); !read[file] && kustomize.IsKustomizationFile(file) {
				dirs = append(dirs, path.Dir(file))
			}
			read[file] = true
		}
	}
	for _, dir := range dirs {
		entries, _ := c.Repository.ReadDir(dir)
		for _, entry := range entries {
			file := path.Join(dir, entry.Name)
			if read[file] || path.Ext(file) != ".yaml" && path.Ext(file) != ".yml" {
				continue
			}
			if line := c.lineDefining(file, id); line > 0 {
				d.note(diag.Pos{File: file, Line: line}, "it is in this file, which no build includes")
				d.hint("add %s to the resources of %s", entry.Name, kustomize.FindFile(c.Repository, dir))
				return true
			}
		}
	}
	return false
}
