package workspace

import (
	"context"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Inspect lists units as List does, with what they are made of.
func (w *Workspace) Inspect(ctx context.Context, options option.Inspect) (*result.Report, error) {
	c, err := w.begin(ctx, options.Call, purpose{})
	if err != nil {
		return nil, err
	}
	defer c.close()
	summaries, err := c.render(false, func(sc *scope, sum *summary) error {
		for i, u := range sc.cluster.Units {
			if !sc.selected(u) {
				continue
			}
			unit := &sum.cluster.Units[i]
			if options.Variables {
				unit.Variables = sc.exit.variables(u)
			}
			if options.Inventory {
				unit.Inventory = sc.exit.inventory(u)
			}
			if options.Values && u.Release != nil {
				unit.Values, _ = sc.cluster.ShownValues(u) // Values that do not merge are a finding.
			}
		}
		// Neither of the other two needs what a source would give.
		if !options.Inventory {
			sum.findings = slices.DeleteFunc(sum.findings, func(f reported) bool {
				return f.Unchecked && f.Of.Release != nil
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.report(summaries)
}

func (e *exit) inventory(u *engine.Unit) []result.Entry {
	var entries []result.Entry
	for _, o := range u.Result.Objects {
		header := e.cluster.ShadowOf(u, o).Hide(o.Header())
		id := header.ID()
		entries = append(entries, result.Entry{
			APIVersion: object.String(header.Fields, "apiVersion"), Kind: id.Kind, Namespace: id.Namespace,
			Name: id.Name,
		})
	}
	return entries
}

// variables returns those that a Kustomization has or uses, by name.
func (e *exit) variables(u *engine.Unit) []result.Variable {
	if u.Result.Variables == nil {
		return nil
	}
	used := map[string]bool{}
	names := u.Result.Variables.Names()
	for _, name := range u.UsedVariables() {
		used[name] = true
		names = append(names, name)
	}
	slices.Sort(names)
	var all []result.Variable
	for _, name := range slices.Compact(names) {
		variable := e.variable(u, name)
		variable.Used = used[name]
		all = append(all, variable)
	}
	return all
}

func (e *exit) variable(u *engine.Unit, name string) result.Variable {
	variable := result.Variable{Name: e.names.Text(name)}
	from := func(source engine.VariableSource) string {
		if source.ID == (object.ID{}) {
			return "substitute"
		}
		return e.reference(u, source.ID.String())
	}
	winner, isSet := u.Result.Variables.Find(name)
	if !isSet {
		if u.Result.Variables.Open {
			variable.Value = object.Placeholder(variable.Name)
		}
		return variable
	}
	variable.From, variable.Pos = from(winner), e.tracer.Variable(u, winner, name).Pos
	for _, source := range u.Result.Variables.Sources {
		if _, sets := source.Values[name]; sets && !slices.Equal(source.Field, winner.Field) {
			variable.Overrides = append(variable.Overrides, from(source))
		}
	}

	if e.isSecretKey(u, winner, name) {
		variable.Name, variable.Value = secrecy.Hidden, secrecy.Hidden
		return variable
	}
	real := string(winner.Values[name])
	switch shown, _ := e.cluster.ShownVariable(u, winner, name); {
	case winner.Placeholders.Is(real):
		variable.Value = e.names.Text(real)
	case winner.IsSecret():
		variable.Value = secrecy.Hidden
	default:
		variable.Value = secrecy.HideLogins(shown)
	}
	return variable
}

// isSecretKey reports whether a secret has gone into the very name of a variable.
func (e *exit) isSecretKey(u *engine.Unit, source engine.VariableSource, name string) bool {
	setter, found := e.cluster.Get("", source.By)
	if source.ID == (object.ID{}) {
		setter, found = definitionOf(u), true
	}
	if !found {
		return false
	}
	shadow := e.cluster.ShadowOf(setter.Owner, setter.Object)
	if shadow == nil {
		return false
	}
	isSpelt := false
	object.Leaves(shadow.Fields, func(at object.Path, leaf any) {
		isSpelt = isSpelt || slices.Contains(at, name) || leaf == name
	})
	return !isSpelt
}
