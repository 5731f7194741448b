package check

import (
	"cmp"
	"encoding/base64"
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
	StandIns []string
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
		crds[i], wanted[i] = api.CRD.Object, (found || len(c.GroupAPIs(u.Target, o.Group())) == 0) && (c.Unchanged == nil || !c.Unchanged(u, o))
		against = append(against, fmt.Sprint(wanted[i]), api.CRD.Identity())
	}
	found, _ := engine.Remember(c.Engine, u, "validation"+cache.KeyOf(against...).Part(), func() (validation, error) {
		v := validation{Problems: map[int][]apiserver.Problem{}, StandIns: StandIns(u.Objects...)}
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
			c.refusal(u, u.Objects[i], problem)
		}
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	// A stand-in for a variable that is not set is no assumption.
	if c.uses[u] = uses; !slices.ContainsFunc(u.Remarks, func(r engine.Remark) bool { return r.Kind == engine.Substituted && r.Problem.Cause.Fails() }) {
		c.verdict.StandIns[u] = found.StandIns
	}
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
	return c.Settings().Helm3Defaults
}

func (c *checker) refusal(u *engine.Unit, o *object.Object, problem apiserver.Problem) {
	var d *draft
	for _, remark := range u.Remarks {
		if remark.Object != o.ID() || !slices.Equal(remark.Path, problem.Path) {
			continue
		}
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
		c.noteTemplate(d, u, o)
		if u.ID.Kind == engine.ResourceSet && problem.WrongType && strings.Contains(d.spot.Text, "<<") {
			d.hint("a template's result is read as YAML: pipe it through quote for a string, or int for a number")
		}
	}
	d.Severity, d.stops = diag.Error, stageOf(u, o)
	if u.Kustomization != nil && u.Variables == nil && strings.Contains(object.String(o.Outline(), problem.Path...), "${") {
		d.hint("%s has no postBuild, so Flux does not substitute: add one that sets the variable", u.ID)
		if c.hasWebhookForKustomizations() && !c.Engine.ClosedWorld {
			d.assume().Message += "; a webhook is taken to give its Kustomization the variables"
		}
	}
	if hint := restsOnUnknownValue(u, o, problem.Path); hint != "" {
		d.assume().hint("%s", hint).Message += "; that may come from a value that only the cluster has"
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

// restsOnUnknownValue returns what to supply if a chart left a field empty for
// want of a value, or by making a number of a stand-in.
func restsOnUnknownValue(u *engine.Unit, o *object.Object, at object.Path) (hint string) {
	if u.Values == nil || len(at) == 0 {
		return ""
	}
	if value, _ := object.Get(o.Outline(), at...); value != nil && value != "" && value != int64(0) {
		return ""
	}
	if len(u.Values.Unknown) > 0 {
		return unknownValuesHint(u)
	}
	field := strings.ToLower(at[len(at)-1])
	object.Leaves(u.Values.Merged, func(path object.Path, leaf any) {
		key := strings.ToLower(path[len(path)-1])
		if object.HasStandIn(object.String(leaf)) && (strings.Contains(key, field) || strings.Contains(field, key)) {
			hint = supplyHint(object.String(leaf))
		}
	})
	return hint
}

// StandIns returns the stand-ins in objects, sorted.
func StandIns(objects ...*object.Object) (all []string) {
	for _, o := range objects {
		if o.Contains(object.StandInPrefix) {
			all = append(all, object.StandIns(string(o.JSON()))...)
		}
		if o.Is("", "Secret") {
			for _, value := range engine.Content(o) {
				all = append(all, object.StandIns(string(value))...)
			}
		} else if !o.IsCRD() && slices.ContainsFunc(encodedPrefixes, o.Contains) {
			all = append(all, object.StandIn("encoded"))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// encodedPrefixes are in the base64 of a stand-in, one for each alignment.
var encodedPrefixes = []string{
	base64.StdEncoding.EncodeToString([]byte(object.StandInPrefix)),
	base64.StdEncoding.EncodeToString([]byte(object.StandInPrefix[1:] + " "))[:10],
	base64.StdEncoding.EncodeToString([]byte(object.StandInPrefix[2:] + "  "))[:9],
}
