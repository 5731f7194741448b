package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

// A validation is what the API server says to a unit's objects. Its fields are
// exported for the cache.
type validation struct {
	Problems map[int][]apiserver.Problem // by index of object
}

// A site is a field of one object.
type site struct {
	id   object.ID
	path string
}

// schema reports the objects that the API server refuses, and returns the fields
// that it reported.
func (c *checker) schema(u *engine.Unit) map[site]bool {
	crds := make([]*object.Object, len(u.Objects))
	wanted := make([]bool, len(u.Objects))
	against := []string{c.KubeVersion}
	var uses []use
	for i, o := range u.Objects {
		api, found := c.api(u, o, &uses)
		// The engine's own version of a kind that is not served is no guide.
		crds[i], wanted[i] = api.CRD.Object, (found || len(c.GroupAPIs(u.Target, o.Group())) == 0)
		against = append(against, fmt.Sprint(wanted[i]), api.CRD.Identity())
	}
	c.storageNamespace(u, &uses)
	found, _ := engine.Remember(c.Engine, u, "validation"+cache.KeyOf(against...).Part(), func() (validation, error) {
		v := validation{Problems: map[int][]apiserver.Problem{}}
		for i, o := range u.Objects {
			if wanted[i] {
				if problems := c.Server().Validate(o, crds[i]); len(problems) > 0 {
					v.Problems[i] = problems
				}
			}
		}
		return v, nil
	})
	refused := map[site]bool{}
	for _, i := range slices.Sorted(maps.Keys(found.Problems)) {
		for _, problem := range found.Problems[i] {
			if problem.ServerSideOnly && c.appliesClientSide(u) {
				continue
			}
			refused[site{u.Objects[i].ID(), problem.Path.String()}] = true
			c.refusal(u, u.Objects[i], crds[i], problem)
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.uses[u] = uses
	return refused
}

// appliesClientSide reports whether a unit is a release that is installed as
// Helm 3 did it.
func (c *checker) appliesClientSide(u *engine.Unit) bool {
	if u.Release == nil {
		return false
	}
	if serverSide := u.Release.GetInstall().ServerSideApply; serverSide != nil {
		return !*serverSide
	}
	controller, _ := c.Settings().ControllerOf(u.Manifest)
	return controller.Helm3Defaults
}

func (c *checker) refusal(u *engine.Unit, o, crd *object.Object, problem apiserver.Problem) {
	var d *draft
	for _, remark := range c.remarksAt(u, o.ID(), problem.Path) {
		switch {
		case is(remark, postbuild.Retyped) && problem.WrongType:
			d = c.retyped(u, remark, "and the API server refuses that")
		case is(remark, postbuild.SkippedOptOut), is(remark, postbuild.SkippedNoVars):
			d = c.skipped(u, remark)
			d.Message += ", and the API server refuses that"
		}
	}
	if d == nil {
		d = failure(diag.RuleSchema, c.tracer.Field(u, o, trace.Query{Path: problem.Path}), "%s: %s", o.ID(), problem.Message).
			hint("%s", cmp.Or(problem.Hint, "make the field meet that rule of the API server"))
		d.Computed, d.Uncomputed = problem.Computed, problem.Uncomputed
		c.noteTemplate(d, u, o)
		if u.ID.Kind == engine.ResourceSet && problem.WrongType && strings.Contains(d.Spot.Text, "<<") {
			d.hint("a template's result is read as YAML: pipe it through quote for a string, or int for a number")
		}
	}
	d.Severity, d.stops = diag.Error, stageOf(u, o)
	if u.Kustomization != nil && u.Variables == nil && strings.Contains(object.String(c.tracer.Outline(o), problem.Path...), "${") {
		d.hint("%s has no postBuild, so Flux does not substitute: add one that sets the variable", u.ID)
		if c.hasWebhookForKustomizations() && !c.Engine.ClosedWorld {
			d.assume().Message += "; a webhook is taken to give its Kustomization the variables"
		}
	}
	if unknown, excused := c.excuse(u, o, crd, problem); excused {
		d.assume().hint("%s", supplyHint(unknown)).Message += "; that may come from a value that only the cluster has"
	}
	c.report(u, d)
}

func (c *checker) hasWebhookForKustomizations() bool {
	return slices.ContainsFunc(c.List("", "admissionregistration.k8s.io", "MutatingWebhookConfiguration"), func(webhook engine.Placed) bool {
		return webhook.Contains(`"` + engine.KustomizeGroup + `"`)
	})
}

func (c *checker) noteTemplate(d *draft, u *engine.Unit, o *object.Object) {
	if u.Chart != nil && u.Chart.Templates[o.ID()] != "" {
		pos, _ := c.tracer.ChartFile(u, u.Chart.Templates[o.ID()], 0, false)
		d.note(pos, "%s renders it from %s of chart %s", u.ID, u.Chart.Templates[o.ID()], u.Chart.ChartName)
	}
}

// excuse looks for evidence that a problem in a chart's output comes from a value
// that is not known: other contents for it, with which the problem is gone.
func (c *checker) excuse(u *engine.Unit, o, crd *object.Object, problem apiserver.Problem) (engine.Unknown, bool) {
	remains := func(other apiserver.Problem) bool {
		// A wrong type elsewhere stops validation before it gets to the field.
		return other.Path.HasPrefix(problem.Path) || other.WrongType && !problem.WrongType
	}
	for alternative, unknown := range u.Alternatives(o, problem.Path) {
		if !slices.ContainsFunc(c.Server().Validate(alternative, crd), remains) {
			return unknown, true
		}
	}
	return engine.Unknown{}, false
}
