package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var danglingReferenceRule = &Rule{
	Name:     "dangling-reference",
	Severity: result.Warning,
	Summary:  "A reference lacks the hash suffix of a generated ConfigMap or Secret",
	Doc: "kustomize adds a hash suffix to the name of a generated ConfigMap or Secret, and updates the\n" +
		"references that it knows. A reference in another namespace, or in a field that kustomize does not\n" +
		"know, keeps the old name and points at nothing.",
	Scope: WhenBuilding,
	Run:   func(p *Pass) { p.eachUnit(p.danglingReferences) },
}

func (p *Pass) danglingReferences(u *engine.Unit) {
	if len(u.Result.Build.Summary.Generated) == 0 {
		return
	}
	// The names that a reference has if kustomize has not followed it.
	names := slices.Clone(u.Result.Build.Summary.Generators)
	for _, id := range u.Result.Build.Summary.Generated {
		names = append(names, engine.Unhashed(id.Name))
	}
	for _, o := range u.Result.Objects {
		if o.IsCRD() || o.Kind == "ConfigMap" ||
			!slices.ContainsFunc(names, func(name string) bool { return o.Contains(`"` + name + `"`) }) {
			continue
		}
		fields := o.Fields()
		object.Leaves(fields, func(at object.Path, leaf any) {
			if name := object.String(leaf); slices.Contains(names, name) {
				p.dangling(u, o, slices.Clone(at), object.ID{
					Kind: referredKind(fields, at), Namespace: o.Namespace, Name: name,
				})
			}
		})
	}
}

// referredKind returns "ConfigMap" or "Secret" if a field names one.
func referredKind(fields map[string]any, at object.Path) string {
	if len(at) < 2 || at[0] == "metadata" {
		return ""
	}
	clues := []string{at[len(at)-1]}
	if parent := at[:len(at)-1]; clues[0] == "name" {
		clues = []string{
			object.String(fields, parent.Child("kind")...), object.String(fields, parent.Child("type")...),
			at[len(at)-2],
		}
	}
	for _, clue := range clues {
		clue = strings.TrimPrefix(strings.ToLower(clue), "existing")
		for _, ending := range []string{"name", "ref", "key"} {
			clue = strings.TrimSuffix(clue, ending)
		}
		switch {
		case strings.HasSuffix(clue, "configmap"):
			return "ConfigMap"
		case strings.HasSuffix(clue, "secret"):
			return "Secret"
		}
	}
	return ""
}

func (p *Pass) dangling(u *engine.Unit, o *object.Object, at object.Path, wanted object.ID) {
	var hashed []string
	for _, id := range u.Result.Build.Summary.Generated {
		if id.Kind == wanted.Kind && strings.Contains(id.Name, wanted.Name) {
			hashed = append(hashed, id.Name)
		}
	}
	exists := p.Declared(wanted) ||
		slices.ContainsFunc(p.List(u.Target, "", wanted.Kind), func(other engine.Placed) bool {
			return other.Name == wanted.Name
		})
	if len(hashed) == 0 || exists {
		return
	}
	if unit := p.Unit(o.ID()); unit != nil &&
		slices.ContainsFunc(unit.Result.Needs, func(n engine.Need) bool { return n.ID == wanted && !n.Optional }) {
		return // It is an error of that unit's.
	}
	d := finding(p.tracer.Field(u, o, trace.Query{Path: at}),
		"%s of %s names the %s %s, but the generated one is called %s",
		at, o.ID(), wanted.Kind, wanted.Name, strings.Join(hashed, " or "))
	d.hint("generate it in the namespace of the object that uses it; if kustomize does not know the field, list it " +
		"under nameReference in a " +
		"configurations file, or set disableNameSuffixHash: true on the generator")
	if len(hashed) > 1 {
		d.hint("kustomize cannot tell which one is meant: write its name with the prefix and suffix, such as %s",
			engine.Unhashed(hashed[0]))
	}
	p.report(u, d)
}
