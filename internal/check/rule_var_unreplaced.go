package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var varUnreplacedRule = &Rule{
	Name:     "var-unreplaced",
	Severity: result.Warning,
	Summary:  "A kustomize var is used where kustomize does not replace it",
	Doc: "A manifest uses one of kustomize's `vars`, such as `$(NAME)`, in a field that no `varReference`\n" +
		"lists, so kustomize leaves it as it is.",
	Scope: WhenBuilding,
	Run:   func(p *Pass) { p.eachUnit(p.unreplacedVars) },
}

func (p *Pass) unreplacedVars(u *engine.Unit) {
	for _, variable := range u.Result.Build.Summary.Vars {
		use := "$(" + variable.Name + ")"
		for _, o := range u.Result.Objects {
			if !o.Contains(use) {
				continue
			}
			object.Leaves(o.Fields(), func(at object.Path, leaf any) {
				if !strings.Contains(strings.ReplaceAll(object.String(leaf), "$"+use, ""), use) {
					return
				}
				field := slices.DeleteFunc(slices.Clone(at), func(step string) bool {
					return strings.Trim(step, "0123456789") == ""
				})
				spot := p.tracer.Field(u, o, trace.Query{Path: slices.Clone(at), Needle: use})
				if spot.Exact && !strings.Contains(strings.ReplaceAll(spot.Text, "$"+use, ""), use) {
					return // It was escaped, and is meant to stay.
				}
				d := finding(spot, "%s stays as it is in %s of %s: kustomize replaces vars only in the fields that "+
					"a varReference lists", use, at, o.ID()).
					hint("add a varReference for kind %s and path %s to a configurations file", o.Kind, VarPath(field))
				if file := p.tracer.InRepository(u.Result.Files, variable.File); file != "" {
					d.Remedy = &Remedy{Kind: AddVarReference, Text: use, File: file, ObjectKind: o.Kind, Field: field}
				}
				p.report(u, d)
			})
		}
	}
}

// VarPath writes a field as a varReference does.
func VarPath(field object.Path) string {
	steps := slices.Clone(field)
	for i := range steps {
		steps[i] = strings.ReplaceAll(steps[i], "/", `\/`)
	}
	return strings.Join(steps, "/")
}
