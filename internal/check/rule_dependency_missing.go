package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A search looks for what units need. It takes them in order, since what many of them
// miss is told of at the first.
type search struct {
	*Pass
	// told has, for each missing object, the unit with the error. It is nil for a warning.
	told map[object.ID]*engine.Unit
	// makers has, for a unit that misses an object, a failed one that may have it.
	makers map[*engine.Unit]*engine.Unit
	// untold has the error that such a unit gets after all if the other waits for it.
	untold map[*engine.Unit]*draft
}

// needs reports what a unit reads or waits for, and nothing provides.
func (p *search) needs(u *engine.Unit) {
	for _, need := range u.Result.Needs {
		// Flux loads variables for each object, so with none it misses nothing.
		idle := need.Field.HasPrefix(object.Path{"spec", "postBuild"}) && len(u.Result.Objects) == 0 && !u.Failed()
		switch {
		case need.Found() || need.Optional || idle:
		case need.Usual && !p.ClosedWorld && !p.existed("", need.ID):
			p.assume(u, assumedObject(need.ID))
		default:
			p.missing(u, need.ID, p.tracer.Object(need.Of, trace.Query{Path: need.Field}), need.Of)
		}
	}
	if p.RenderOnly {
		return
	}
	for i, dependency := range u.DependsOn {
		id := dependency.ID
		if _, exists := p.Get("", id); exists || p.Unit(id) != nil || p.IsExternal(id) || p.isFluxCRD(id) ||
			u.Manifest.Placeholders.In(id.String()) {
			continue
		}
		spot := p.tracer.Unit(u, dependsOn(i))
		if u.Kustomization != nil || u.Release != nil || id.Group == flux.KustomizeGroup ||
			id.Group == flux.HelmGroup || p.ClosedWorld {
			p.missing(u, id, spot, u.ID)
		} else {
			d := finding(spot, "%s waits for %s, which Preflux assumes to exist", u.ID, id)
			p.report(u, d.asAssumptionOf(assumedObject(id)).hint("pass its manifest with --supply"))
		}
	}
}

func (p *search) missing(u *engine.Unit, id object.ID, spot trace.Spot, by object.ID) {
	d := finding(spot, "%s needs %s, which does not exist", by, id).hint("add it to the repository; %s", declareHint)
	if first, told := p.told[id]; told {
		if first == nil {
			p.assume(u, assumedObject(id))
		} else if first != u {
			d.Missing = id
			p.makers[u], p.untold[u] = first, d
		}
		return
	}
	if id.Group != "" && id.Group != flux.SourceGroup {
		d.hint("add it to the repository, or remove the reference; if it is created outside Git, pass its manifest " +
			"with --supply")
	}
	renders := u.Result.Obstacle == nil || u.Result.Obstacle.Kind != engine.NeedMissing
	switch maker := p.mayMake(id, u); {
	case maker != nil && p.fails(maker):
		p.makers[u], p.untold[u] = maker, d
		return
	case maker != nil && isUnchecked(maker):
		p.leaveUnchecked(u, maker)
		return
	case maker != nil && !p.fails(maker) && !p.ClosedWorld:
		d.Message = fmt.Sprintf("%s needs %s, which Preflux assumes to come from %s; that is not rendered", by, id,
			maker.ID)
		if renders || !p.RenderOnly {
			d.asAssumptionOf(assumedObject(id))
		}
	case p.existed("", id):
		d.Message = fmt.Sprintf("%s needs %s, which this change removes", by, id)
		p.nearMiss(d.hint("keep it, or remove the reference too"), id, u)
	case p.nearMiss(d, id, u):
	case id.Kind == "Secret" && !p.ClosedWorld:
		d.Message = fmt.Sprintf("%s is not in the repository; Preflux assumes that it exists, with unknown values", id)
		d.asAssumptionOf(assumedObject(id)).Missing = id
	case p.uncheckedMaker(id, u) != nil:
		p.leaveUnchecked(u, p.uncheckedMaker(id, u))
		return
	case p.mayComeFromPlatform(id, u) && (renders || !p.RenderOnly):
		d.Message = fmt.Sprintf("%s needs %s, which Preflux assumes to come from the repository that applies this "+
			"directory", by, id)
		if !renders {
			d.Message += "; it is not rendered"
		}
		d.asAssumptionOf(assumedObject(id))
	case id.Group == "" || id.Group == flux.SourceGroup:
		d.Missing = id
	}
	// Where the name is right and the object is made elsewhere, one declaration
	// fixes it for all.
	if stands := p.report(u, d); stands && d.Missing == id {
		p.told[id] = u
	} else if d.Missing == id && d.Severity == result.Warning {
		p.told[id] = nil
	}
}

// mayComeFromPlatform reports whether an object that a tenant's directory lacks is likely
// in the repository that applies it.
func (p *Pass) mayComeFromPlatform(id object.ID, u *engine.Unit) bool {
	return p.GuessedNamespace() != "" || id.Namespace != u.ID.Namespace && p.IsBareOverlay()
}

func dependsOn(i int) trace.Query {
	return trace.Query{Path: object.Path{"spec", "dependsOn"}.Index(i).Child("name")}
}

// fails reports whether a unit that is not rendered has an error of its own.
func (p *Pass) fails(u *engine.Unit) bool {
	return u.Failed() && !isUnchecked(u) && (u.Result.Obstacle == nil ||
		u.Result.Obstacle.Kind != engine.Unknowable && u.Result.Obstacle.Kind != engine.NeedMissing)
}

// mayMake returns a Kustomization that is not rendered, but whose files mention
// an object. Its absence then says nothing.
func (p *Pass) mayMake(id object.ID, except *engine.Unit) *engine.Unit {
	for _, u := range p.Units {
		if u == except || u.Kustomization == nil || !u.Failed() && !u.Result.Skipped {
			continue
		}
		var files []string
		_ = tree.Walk(p.Repository, path.Join(p.Top, tree.Clean(u.Kustomization.Spec.Path)),
			func(name string, isDir bool) error {
				if path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" {
					files = append(files, name)
				}
				return nil
			})
		for _, file := range u.Result.Read() {
			files = append(files, p.tracer.InRepository(u.Result.Files, file))
		}
		if slices.ContainsFunc(files, func(file string) bool { return p.lineDefining(file, id) > 0 }) {
			return u
		}
	}
	return nil
}

// operatorKinds are served wherever Flux Operator runs.
var operatorKinds = []string{"FluxInstance", "FluxReport", flux.ResourceSet, "ResourceSetInputProvider"}

// isFluxCRD reports whether an object is one of the CRDs that come with Flux or its operator.
func (p *Pass) isFluxCRD(id object.ID) bool {
	plural, group, _ := strings.Cut(id.Name, ".")
	var kinds []string
	switch {
	case id.Kind != "CustomResourceDefinition":
	case group == flux.OperatorGroup:
		kinds = operatorKinds
	case strings.HasSuffix(group, ".fluxcd.io"):
		for _, api := range p.GroupAPIs("", group) {
			kinds = append(kinds, api.Kind)
		}
	}
	return slices.ContainsFunc(kinds, func(kind string) bool {
		resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
		return resource.Resource == plural
	})
}
