// Package trace finds where in a repository a rendered field came from.
//
// Make a [Tracer] for a converged cluster. Everything is worked out on demand,
// by reading raw files for their lines and by building again with steps left
// out, so a clean run pays nothing.
package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Tracer is safe for concurrent use.
type Tracer struct {
	cluster *engine.Cluster
	builds  memo.Map[*engine.Unit, *build]
	// These keep the work for a finding from growing with the number of findings.
	repositoryLines memo.Map[string, []string]
	outlines        memo.Map[*object.Object, map[string]any]
	texts           memo.Map[string, []*node]
	keys            memo.Map[*node, map[string]int]
}

// New returns a tracer for a converged cluster.
func New(cluster *engine.Cluster) *Tracer { return &Tracer{cluster: cluster} }

// A Spot is a place that the user can edit.
type Spot struct {
	result.Pos
	// Exact says that the place is the field itself, and Text is then the field's
	// value as it is written there.
	Exact bool
	Text  string
	// Secret says that the line may hold a Secret's value.
	Secret bool
	// InPatch says that the file is a patch with a target.
	InPatch bool
	// Of is the rendered object that was asked about, and Field the field of it.
	Of    engine.Placed
	Field object.Path
	// Via is the Kustomization that substitutes into the field.
	Via *engine.Unit
	// Remote says where the field really is, if that is outside the repository.
	Remote string
}

// A Query asks for a field, or for a part of a string field.
type Query struct {
	Path object.Path
	// Line counts from 1 within the string. Needle is text to be found in it, at
	// or after that line.
	Line   int
	Needle string
}

// At asks for a whole field.
func At(steps ...string) Query { return Query{Path: steps} }

// name is what is asked for when an object as a whole is meant.
var name = At("metadata", "name")

// A place is a position as one build knows it: in a file of its artifact, or in
// the Kustomization's own spec. Its fields are exported for the cache.
type place struct {
	File         string
	Line, Column int
	Token        string // stands at the position; it gives the column where that is 0
	Spec         *Query
	Exact        bool
	Text         string
	Secret       bool
	InPatch      bool
}

// Unit returns a field of a unit's own definition.
func (t *Tracer) Unit(u *engine.Unit, q Query) Spot {
	if u.Root && u.Parent == nil {
		entry := t.cluster.Path()
		if file := kustomize.FindFile(t.cluster.Repository, entry); file != "" {
			return Spot{Pos: result.Pos{File: file, Line: 1}}
		}
		return Spot{Pos: result.Pos{File: entry}}
	}
	if u.Parent == u && u.Failed() {
		return t.lostRoot(u, q)
	}
	return t.Field(u.Parent, u.Manifest, q)
}

// lostRoot finds the definition of a root that fails once it has applied itself,
// and so has no build that could say where that is.
func (t *Tracer) lostRoot(u *engine.Unit, q Query) Spot {
	spot := Spot{Pos: result.Pos{File: t.cluster.Path()}}
	_ = tree.Walk(t.cluster.Repository, t.cluster.Path(), func(file string, _ bool) error {
		data, _ := t.cluster.Repository.ReadFile(file)
		documents, _ := parse(data)
		for _, document := range documents {
			if text(document, "kind") == u.ID.Kind && text(document, "metadata", "name") == u.ID.Name {
				found := t.walk(document, q.Path, nil).place(lines(data), q)
				spot.Pos = result.Pos{File: file, Line: found.Line, Column: found.Column}
			}
		}
		return nil
	})
	return spot
}

// Object returns a field of any object in the cluster that Flux runs in.
func (t *Tracer) Object(id object.ID, q Query) Spot {
	if u := t.cluster.Unit(id); u != nil {
		return t.Unit(u, q)
	}
	if placed, found := t.cluster.Get("", id); found {
		return t.Field(placed.Owner, placed.Object, q)
	}
	return Spot{}
}

// Field returns a field of an object that a unit rendered. If the field cannot
// be found, it returns the nearest thing that can.
func (t *Tracer) Field(u *engine.Unit, o *object.Object, q Query) Spot {
	spot := t.field(u, o, q, 0)
	spot.Of, spot.Field = engine.Placed{Object: o, Owner: u}, q.Path
	return spot
}

// Outline returns an object's fields, which are shared and must not be modified.
func (t *Tracer) Outline(o *object.Object) map[string]any { return t.outlines.Get(o, o.Outline) }

// hops bounds the way from a spec to the spec that patches it, which has no end
// if a root patches itself.
const hops = 16

func (t *Tracer) field(u *engine.Unit, o *object.Object, q Query, depth int) Spot {
	if len(q.Path) == 0 {
		q = name
	}
	switch {
	case u == nil || depth > hops:
		return Spot{}
	case u.Parent != u && t.isCommonMetadata(u, q.Path):
		return t.Unit(u, At("spec", "commonMetadata", q.Path[1], q.Path[2]))
	case u.Release != nil:
		return t.inRelease(u, o, q)
	case u.Kustomization == nil:
		return t.inResourceSet(u, o, q)
	}
	what := fmt.Sprintf("place %v %q %d %q", o.ID(), q.Path, q.Line, q.Needle)
	found, _ := engine.Remember(t.cluster.Run, u, what, func() (place, error) { return t.build(u).locate(o, q), nil })
	spot := t.resolve(u, found, depth)
	spot.Via, spot.Secret = u, spot.Secret || o.Is("", "Secret")
	return spot
}

// isCommonMetadata reports whether a field is a label or annotation that the unit
// gives all its objects.
func (t *Tracer) isCommonMetadata(u *engine.Unit, field object.Path) bool {
	if len(field) != 3 || field[0] != "metadata" {
		return false
	}
	return object.String(t.Outline(u.Manifest), "spec", "commonMetadata", field[1], field[2]) != ""
}

// resolve turns a place in a unit's artifact into one in the repository.
func (t *Tracer) resolve(u *engine.Unit, p place, depth int) Spot {
	if p.Spec != nil && u.Parent == u && u.Failed() {
		return t.lostRoot(u, *p.Spec)
	}
	if p.Spec != nil && u.Parent != nil {
		spot := t.field(u.Parent, u.Manifest, *p.Spec, depth+1)
		spot.Exact = spot.Exact && p.Exact
		spot.Text = p.Text
		spot.Secret = spot.Secret || p.Secret
		return spot
	}
	file := t.InRepository(u.Result.Files, p.File)
	if file == "" {
		var spot Spot
		if u.Release != nil || !u.Root {
			spot = t.field(u.Parent, u.Manifest, name, depth+1)
		} else {
			spot.Pos = result.Pos{File: t.cluster.Path()}
		}
		spot.Exact = false
		if p.File != "" {
			spot.Remote = result.Pos{File: p.File, Line: p.Line}.String()
		}
		return spot
	}
	spot := Spot{
		Pos: result.Pos{File: file, Line: p.Line, Column: p.Column}, Exact: p.Exact, Text: p.Text, Secret: p.Secret,
		InPatch: p.InPatch,
	}
	if line := t.Line(spot.Pos); p.Column == 0 && p.Line > 0 {
		at := strings.Index(line, p.Token)
		if p.Token == "" || at < 0 {
			at = len(line) - len(strings.TrimLeft(line, " \t-"))
		}
		spot.Column = len([]rune(line[:at])) + 1
	}
	return spot
}

// InRepository returns the name in the repository of a file of an artifact, or
// "" if it is not from there.
func (t *Tracer) InRepository(files *engine.Files, file string) string {
	if files == nil || file == "" {
		return ""
	}
	top := cmp.Or(files.Top, files.Dir)
	if files.Derived {
		from, original := files.Origin(file)
		if from.Digest() != "" {
			return ""
		}
		top, file = t.cluster.Top, original
	}
	file = path.Join(top, file)
	if top == "" || tree.KindOf(t.cluster.Repository, file) == tree.Missing {
		return ""
	}
	return file
}

// Lines returns the lines of a file of the repository. They must not be modified.
func (t *Tracer) Lines(file string) []string {
	return t.repositoryLines.Get(file, func() []string {
		data, _ := t.cluster.Repository.ReadFile(file) // A file that cannot be read has no line to show.
		return lines(data)
	})
}

// Line returns the text at a position.
func (t *Tracer) Line(pos result.Pos) string {
	if all := t.Lines(pos.File); pos.Line > 0 && pos.Line <= len(all) {
		return all[pos.Line-1]
	}
	return ""
}

func lines(data []byte) []string {
	text := string(bytes.TrimPrefix(data, []byte("\ufeff")))
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

// Variable returns where one of a Kustomization's sources sets a variable.
func (t *Tracer) Variable(u *engine.Unit, source engine.VariableSource, variable string) Spot {
	switch {
	case source.ID == object.ID{}:
		return t.Unit(u, Query{Path: source.Field.Child(variable)})
	case source.By == source.ID:
		return t.Object(source.ID, At("data", variable))
	}
	return t.Object(source.By, name)
}
