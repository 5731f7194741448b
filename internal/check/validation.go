package check

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A refusal is one thing that the API server has against an object.
type refusal struct {
	object, crd *object.Object
	apiserver.Problem
	// cause is the substitution that brought it about, or nil.
	cause *engine.Remark
}

// A validation is what the API server says to a unit's objects. Its fields are
// exported for the cache.
type validation struct {
	Problems map[int][]apiserver.Problem // by index of object
}

// refusals returns what the API server has against a unit's objects.
func (p *Pass) refusals(u *engine.Unit) []refusal {
	return p.validations.Get(u, func() []refusal {
		var all []refusal
		problems := p.validate(u).Problems
		for _, i := range slices.Sorted(maps.Keys(problems)) {
			o := u.Result.Objects[i]
			if isUndecrypted(u, o) {
				continue
			}
			for _, problem := range p.ratcheted(u, o, problems[i]) {
				if !problem.ServerSideOnly || !p.appliesClientSide(u) {
					all = append(all, refusal{o, p.serving(u).objects[i].crd.Object, problem, p.causeOf(u, o, problem)})
				}
			}
		}
		return all
	})
}

// validationInputs sums up all that the validation of a unit's objects depends on, beside its rendering.
func (p *Pass) validationInputs(u *engine.Unit) string {
	against := []string{p.KubeVersion}
	for _, one := range p.serving(u).objects {
		against = append(against, strconv.FormatBool(one.validated), one.crd.Identity())
	}
	if p.chain(u).Mutates() {
		against = append(against, p.admissionInputs(u))
	}
	return cache.KeyOf(against...).Part()
}

func (p *Pass) validate(u *engine.Unit) validation {
	if p.isSpared(u) {
		return validation{}
	}
	objects := p.serving(u).objects
	found, _ := engine.Remember(p.Run, u, "validation"+p.validationInputs(u), func() (validation, error) {
		return validation{perObject(u, func(i int) []apiserver.Problem {
			if !objects[i].validated {
				return nil
			}
			mutated, _ := p.chain(u).Mutate(p.request(u, i))
			return p.Server().Validate(mutated, objects[i].crd.Object)
		})}, nil
	})
	return found
}

func (p *Pass) causeOf(u *engine.Unit, o *object.Object, problem apiserver.Problem) *engine.Remark {
	for _, remark := range slices.Backward(p.remarksAt(u, o.ID(), problem.Path)) {
		isRetyped := is(remark, postbuild.Retyped) && problem.WrongType
		if isRetyped || is(remark, postbuild.SkippedOptOut) || is(remark, postbuild.SkippedNoVars) {
			return &remark
		}
	}
	return nil
}

// refusedSites returns the fields of a unit's objects that the API server refuses.
func (p *Pass) refusedSites(u *engine.Unit) map[site]bool {
	refused := map[site]bool{}
	for _, r := range p.refusals(u) {
		refused[site{r.object.ID(), r.Path.String()}] = true
	}
	return refused
}

// reportRefusal reports a refusal as an error, unless it may come from something unknown.
func (p *Pass) reportRefusal(u *engine.Unit, r refusal, d *draft) {
	d.Severity, d.isServersAnswer = result.Error, true
	d.stops = ready.StageOf(u, r.object)
	d.isInvalid = !r.WrongType && !r.ServerSideOnly
	isUnsubstituted := strings.Contains(object.String(p.tracer.Outline(r.object), r.Path...), "${")
	if u.Kustomization != nil && u.Result.Variables == nil && isUnsubstituted {
		d.hint("%s has no postBuild, so Flux does not substitute: add one that sets the variable", u.ID)
		p.unsubstituted(u, d, object.String(p.tracer.Outline(r.object), r.Path...))
	}
	if unknown, excused := p.excuse(u, r.object, r.crd, r.Problem); excused {
		d.Message += "; that may come from a value that only the cluster has"
		d.asAssumption().hint("%s", supplyHint(unknown))
	}
	p.report(u, d)
}

// unsubstituted completes the refusal of a text with variables, in a unit that has none.
func (p *Pass) unsubstituted(u *engine.Unit, d *draft, text string) {
	if expressions := postbuild.Expressions(text); len(expressions) > 0 {
		names := strings.Join(expressions[0].Names(), ", ")
		d.Cause = "the variable " + names + " is used where there is no postBuild"
	}
	switch {
	case u.Root && p.IsBareOverlay():
		d.Message += "; Preflux assumes that the Kustomization which applies this directory substitutes it"
		d.asAssumption().hint(appliedAsHint)
	case p.hasWebhookForKustomizations() && !p.ClosedWorld:
		d.Message += "; Preflux assumes that a webhook adds the variables to its Kustomization"
		d.asAssumption()
	}
}

// appliesClientSide reports whether a unit is a release that is applied as Helm 3 did it.
func (p *Pass) appliesClientSide(u *engine.Unit) bool {
	if p.Merge != nil {
		return p.Merge.IsClientSide(u)
	}
	return p.InstallsClientSide(u)
}

func (p *Pass) hasWebhookForKustomizations() bool {
	return slices.ContainsFunc(p.List("", "admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
		func(webhook engine.Placed) bool {
			return webhook.Contains(`"` + flux.KustomizeGroup + `"`)
		})
}

// excuse looks for evidence that a problem in a chart's output comes from a value
// that is not known: other contents for it, with which the problem is gone.
func (p *Pass) excuse(u *engine.Unit, o, crd *object.Object, problem apiserver.Problem) (engine.Unknown, bool) {
	remains := func(other apiserver.Problem) bool {
		// A wrong type elsewhere stops validation before it gets to the field.
		return other.Path.HasPrefix(problem.Path) || other.WrongType && !problem.WrongType
	}
	for alternative, unknown := range u.Alternatives(o, problem.Path) {
		inputs := cache.KeyOf(p.KubeVersion, engine.Placed{Object: alternative}.Identity(),
			engine.Placed{Object: crd}.Identity())
		problems, _ := engine.Remember(p.Run, u, "alternative"+inputs.Part(), func() ([]apiserver.Problem, error) {
			return p.Server().Validate(alternative, crd), nil
		})
		if !slices.ContainsFunc(problems, remains) {
			return unknown, true
		}
	}
	return engine.Unknown{}, false
}

func (p *Pass) noteTemplate(d *draft, u *engine.Unit, o *object.Object) {
	if u.Result.Release.Chart != nil && u.Result.Release.Chart.Templates[o.ID()] != "" {
		pos, _ := p.tracer.ChartFile(u, u.Result.Release.Chart.Templates[o.ID()], 0, false)
		d.note(pos, "%s renders it from %s of chart %s", u.ID, u.Result.Release.Chart.Templates[o.ID()],
			u.Result.Release.Chart.ChartName)
	}
}
