package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/admission"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var admissionRule = &Rule{
	Name:     "admission",
	Severity: result.Error,
	Summary:  "An admission policy, Pod Security or a LimitRange refuses an object",
	Doc: "A ValidatingAdmissionPolicy, Pod Security or a LimitRange refuses an object, or two Services ask for\n" +
		"the same node port or cluster IP. Preflux applies MutatingAdmissionPolicies first. The finding is a\n" +
		"warning if Flux applies a workload whose Pods will be refused, if the policy's binding only warns,\n" +
		"or if the object is applied before the policy is. Preflux does not run webhooks, such as Kyverno's\n" +
		"or Gatekeeper's.",
	Run: func(p *Pass) {
		p.eachUnit(p.admit)
		p.allocations()
	},
}

// objections are what admission has against a unit's objects. Its fields are exported for
// the cache.
type objections struct {
	ByObject map[int][]admission.Objection
}

func (p *Pass) admit(u *engine.Unit) {
	if p.isSpared(u) {
		return
	}
	review := func() (objections, error) {
		return objections{perObject(u, func(i int) []admission.Objection { return p.review(u, p.request(u, i)) })}, nil
	}
	var found objections
	if inputs := p.admissionInputs(u); inputs != "" {
		found, _ = engine.Remember(p.Run, u, "admission"+inputs, review)
	} else if slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool { return o.Is("", "Namespace") }) {
		found, _ = review()
	}
	for _, i := range slices.Sorted(maps.Keys(found.ByObject)) {
		// The server validates before it asks a policy.
		o := u.Result.Objects[i]
		if slices.ContainsFunc(p.refusals(u), func(r refusal) bool { return r.object == o }) {
			continue
		}
		for _, objection := range found.ByObject[i] {
			p.object(u, p.request(u, i), objection)
		}
	}
}

func (p *Pass) review(u *engine.Unit, request admission.Request) []admission.Objection {
	mutated, failures := p.chain(u).Mutate(request)
	request.Object = mutated
	return append(failures, p.chain(u).Review(request)...)
}

func (p *Pass) object(u *engine.Unit, request admission.Request, objection admission.Objection) {
	o := request.Object
	// A closed world has no parameters but those that it shows.
	if objection.LacksParameters && p.ClosedWorld {
		objection.Doubt = ""
	}
	if objection.Effect == admission.Admits {
		if objection.Doubt != "" {
			p.assume(u, assumption(result.AssumedValue, supplyFromCluster,
				"%s, which is not known, satisfies %s", objection.Doubt, objection.By[0]))
		}
		return
	}

	if p.isForcedThrough(u, request, objection) {
		return
	}

	spot := p.tracer.Field(u, o, trace.Query{Path: objection.Path})
	d := finding(spot, "%s is refused: %s", o.ID(), objection.Message)
	d.stops, d.isInvalid = ready.StageOf(u, o), objection.IsInvalid
	switch {
	case objection.Effect == admission.RefusesPods:
		d = warning(spot, "%s is applied, but its Pods are refused: %s", o.ID(), objection.Message)
	case objection.Effect == admission.Warns:
		d = warning(spot, "%s is applied with a warning: %s", o.ID(), objection.Message)
	case p.getsInFirst(u, request, objection):
		d = warning(spot, "%s is admitted only because it is applied before the policy: %s", o.ID(), objection.Message)
	}
	if objection.Doubt != "" {
		d.Message += "; that may depend on " + objection.Doubt + ", which is not known"
		d.asAssumption().hint("%s", supplyFromCluster)
	}
	d.Hint, d.isServersAnswer = cmp.Or(d.Hint, objection.Hint), true
	d.Computed, d.Uncomputed = objection.Computed, "(hidden, since it may quote a Secret)"
	if len(objection.By) > 0 {
		if by, found := p.Get(u.Target, objection.By[0]); found && by.Owner != nil {
			d.note(p.tracer.Field(by.Owner, by.Object, trace.At()).Pos, "%s is defined here", by.ID())
		}
		// A message may quote the parameters, and those may be anything.
		if d.Computed != "" && p.hasSecretParameters(u, objection.Parameter) {
			d.Message = strings.Replace(d.Message, d.Computed, d.Uncomputed, 1)
		}
	}
	p.noteTemplate(d, u, o)
	p.report(u, d)
}

// isForcedThrough reports whether force gets around a policy that refuses only the update, and notes
// that the merge replaces the object.
func (p *Pass) isForcedThrough(u *engine.Unit, request admission.Request, objection admission.Objection) bool {
	if request.Old == nil || objection.Effect != admission.Refuses || !objection.IsInvalid ||
		!p.Merge.Forces(u, request.Object) {
		return false
	}
	request.Old = nil
	if p.refusesAgain(u, request, objection) {
		return false
	}
	if !p.Unchanged.has(u) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.forced = append(p.forced, request.Object)
	}
	return true
}

func (p *Pass) refusesAgain(u *engine.Unit, request admission.Request, objection admission.Objection) bool {
	return slices.ContainsFunc(p.review(u, request), func(again admission.Objection) bool {
		return again.Effect == admission.Refuses && slices.Equal(again.By, objection.By)
	})
}

func (p *Pass) hasSecretParameters(u *engine.Unit, id object.ID) bool {
	placed, found := p.Get(u.Target, id)
	return found && (placed.Is("", "Secret") || p.ShadowOf(placed.Owner, placed.Object) != nil)
}

// getsInFirst reports whether a new cluster gets an object before what would refuse it, and
// whether it then stays. A Kustomization asks again at every interval; Helm does not.
func (p *Pass) getsInFirst(u *engine.Unit, request admission.Request, objection admission.Objection) bool {
	isLater := slices.ContainsFunc(objection.By, func(id object.ID) bool {
		by, _ := p.Get(u.Target, id)
		isThere := p.IsThere(id) || p.Merge != nil && p.Merge.IsRunning(u.Target, id, nil)
		return id.Kind != "Namespace" && by.Owner != nil && !isThere && (by.Owner == u || p.Follows(by.Owner, u))
	})
	if !isLater || u.Release != nil {
		return isLater
	}
	request.Old = request.Object
	return !p.refusesAgain(u, request, objection)
}
