package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Explain says where the objects named KIND/NAME or KIND/NAMESPACE/NAME came
// from or, given a field such as spec.containers[0].image, where that did.
func (w *Workspace) Explain(
	ctx context.Context, options option.Call, name, field string,
) ([]result.Explanation, error) {
	wanted, err := parseName(name, options.Select.Namespace)
	if err != nil {
		return nil, err
	}
	c, err := w.begin(ctx, options, purpose{isWhole: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	jobs, err := c.jobs(c.head)
	if err != nil {
		return nil, err
	}
	searches, err := each(jobs, func(job engine.Job) (*search, error) {
		job.Resume = anyUnit
		cluster, err := c.run.Converge(job)
		found := &search{wanted: wanted, field: field}
		found.verdict = func(e *exit) *check.Verdict { return check.Run(cluster, e.tracer, c.checkOptions(c.head)) }
		if err == nil {
			found.in(newExit(cluster))
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	var all []result.Explanation
	miss := fmt.Errorf("no unit renders %s", name)
	for _, found := range searches {
		all = append(all, found.explanations...)
		if found.miss != nil {
			miss = found.miss
		}
	}
	if len(all) == 0 {
		return nil, miss
	}
	return all, nil
}

// shortKinds are kubectl's and flux's short names.
var shortKinds = map[string]string{
	"ks": "Kustomization", "hr": "HelmRelease", "cm": "ConfigMap", "svc": "Service", "deploy": "Deployment",
	"sts": "StatefulSet",
	"ds":  "DaemonSet", "cj": "CronJob", "ing": "Ingress", "ns": "Namespace", "sa": "ServiceAccount",
	"pvc": "PersistentVolumeClaim",
	"crd": "CustomResourceDefinition",
}

func parseName(name, namespace string) (object.ID, error) {
	parts := strings.Split(name, "/")
	if len(parts) == 3 {
		namespace = parts[1]
	} else if len(parts) != 2 {
		return object.ID{}, fmt.Errorf("%s is not KIND/NAME or KIND/NAMESPACE/NAME", name)
	}
	return object.ID{Kind: cmp.Or(shortKinds[parts[0]], parts[0]), Namespace: namespace, Name: parts[len(parts)-1]}, nil
}

type search struct {
	wanted       object.ID
	field        string
	explanations []result.Explanation
	miss         error
	verdict      func(*exit) *check.Verdict
}

// in explains the matching objects of a cluster.
func (s *search) in(e *exit) {
	var names, failed []string
	matched := false
	for _, u := range e.cluster.Units {
		if u.Failed() {
			failed = append(failed, e.name(u.ID.String()))
		}
		for _, o := range u.Result.Objects {
			isKind := strings.EqualFold(o.Kind, s.wanted.Kind) || strings.EqualFold(o.Kind+"s", s.wanted.Kind)
			if !isKind || cmp.Or(s.wanted.Namespace, o.Namespace) != o.Namespace {
				continue
			}
			names = append(names, engine.Unhashed(e.id(o.ID()).Name))
			if o.Name == s.wanted.Name || engine.Unhashed(o.Name) == s.wanted.Name {
				matched = true
				s.explain(e, u, o)
			}
		}
	}
	switch nearest := near.Typo(s.wanted.Name, names); {
	case matched:
	case nearest != "":
		s.miss = fmt.Errorf("no unit renders %s; did you mean %s?", s.wanted, nearest)
	case len(failed) > 0:
		s.miss = fmt.Errorf("no unit renders %s, but %s does not render: preflux test says why", s.wanted, failed[0])
	}
}

func (s *search) explain(e *exit, u *engine.Unit, o *object.Object) {
	at, err := findField(o.Fields(), s.field)
	if err == nil {
		explanation := e.explanation(u, o, at)
		if defined := e.cluster.Unit(o.ID()); defined != nil && u.Target == "" && len(at) == 0 {
			explanation.State = e.state(defined, s.verdict(e))
		}
		s.explanations = append(s.explanations, explanation)
		return
	}
	// The error lists keys and names, so it is made from what may be shown.
	_, err = findField(e.cluster.ViewOf(u, o).Fields, s.field)
	s.miss = fmt.Errorf("%s: %w", e.id(o.ID()), cmp.Or(err, errors.New("that field is hidden")))
}

// state says how a unit fares. Suspended units have been rendered for the explanation.
func (e *exit) state(u *engine.Unit, verdict *check.Verdict) *result.UnitState {
	statusOf := func(u *engine.Unit) result.Status {
		if u != nil && u.Suspended {
			return result.Suspended
		}
		return verdict.Status[u]
	}
	state := &result.UnitState{Unit: e.unit(u)}
	state.Status, state.Variables = statusOf(u), e.variables(u)
	blocker := verdict.BlockedBy[u]
	if blocker != nil {
		state.BlockedBy = e.name(blocker.ID.String())
	}
	for i, dependency := range u.DependsOn {
		status := statusOf(e.cluster.Unit(dependency.ID))
		state.Dependencies = append(state.Dependencies, result.Dependency{Unit: state.DependsOn[i], Status: status})
	}
	for _, f := range verdict.Findings {
		if f.Of == u || f.Of == blocker && f.Severity == result.Error {
			state.Findings = append(state.Findings, e.finding(f))
		}
	}
	state.Findings = result.MergeCauses(state.Findings)
	return state
}

// findField returns the path of a field, or an error that lists what there is instead.
func findField(value any, field string) (object.Path, error) {
	at, found := object.Locate(value, field)
	if found == len(at) {
		return at, nil
	}
	parent, _ := object.Get(value, at[:found]...)
	known := object.Steps(parent)
	for _, item := range object.List(parent) {
		if name := object.String(item, "name"); name != "" {
			known = append(known, name)
		}
	}
	const mostListed = 20
	return nil, fmt.Errorf("%s has no %s; it has: %s",
		cmp.Or(at[:found].String(), "the object"), at[found:], strings.Join(known[:min(len(known), mostListed)], ", "))
}
