package ready_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/ready"
)

// plan returns that of a cluster with a Kustomization for each line of a spec, by name.
func plan(t *testing.T, specs map[string]string, closedWorld bool) (*engine.Cluster, *ready.Plan) {
	t.Helper()
	files := fixture.Files{}
	for name, spec := range specs {
		files["cluster/"+name+".yaml"] = fixture.Kustomization(name, "./"+name, spec)
		files[name+"/all.yaml"] = fixture.ConfigMap("default", name, "")
	}
	job := files.Job()
	job.ClosedWorld = closedWorld
	cluster := fixture.Converge(t, job)
	return cluster, ready.NewPlan(cluster, ready.Options{Uses: func(*engine.Unit) []ready.Use { return nil }})
}

const (
	onA     = "dependsOn: [{name: a}]"
	onB     = "dependsOn: [{name: b}]"
	checksA = "healthChecks: [{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, name: a, " +
		"namespace: flux-system}]"
)

func expression(text string) string { return "dependsOn: [{name: a, readyExpr: '" + text + "'}]" }

// The recordings are dependson-blocked, dependson-ready-expr, dependson-ready-expr-fields and suspend.
func TestJudge(t *testing.T) {
	for name, one := range map[string]struct {
		specs       map[string]string
		fails       string
		closedWorld bool
		want        []string
	}{
		"a chain": {specs: map[string]string{"a": "", "b": onA}, want: []string{"a passed", "b passed"}},
		"a chain from a failure": {
			specs: map[string]string{"a": "", "b": onA, "c": onB, "d": ""}, fails: "a",
			want: []string{"a failed", "b blocked by a", "c blocked by a", "d passed"},
		},
		"a parent that fails": {
			specs: map[string]string{"a": ""}, fails: "flux-system", want: []string{"a blocked by flux-system"},
		},
		"a readyExpr that asks for no readiness": {
			specs: map[string]string{"a": "", "b": expression("dep.spec.prune == true")}, fails: "a",
			want: []string{"a failed", "b passed"},
		},
		"a readyExpr over the status": {
			specs: map[string]string{"a": "", "b": expression("dep.status.observedGeneration > 0")}, fails: "a",
			want: []string{"a failed", "b blocked by a"},
		},
		"a health check of a failure": {
			specs: map[string]string{"a": "", "b": checksA}, fails: "a",
			want: []string{"a failed", "b passed, held by a"},
		},
		"the same in a closed world": {
			specs: map[string]string{"a": "", "b": checksA}, fails: "a", closedWorld: true,
			want: []string{"a failed", "b blocked by a"},
		},
		"suspension": {specs: map[string]string{"a": "suspend: true"}, want: []string{"a suspended"}},
	} {
		cluster, planned := plan(t, one.specs, one.closedWorld)
		stops := map[*engine.Unit]ready.Stage{}
		for _, u := range cluster.Units {
			if u.ID.Name == one.fails {
				stops[u] = ready.Begun
			}
		}
		verdict := planned.Judge(stops)
		var got []string
		for _, u := range cluster.Units[1:] {
			line := fmt.Sprint(u.ID.Name, " ", verdict.Status[u])
			if cause := verdict.BlockedBy[u]; cause != nil {
				line += " by " + cause.ID.Name
			} else if cause := verdict.HeldBy[u]; cause != nil {
				line += ", held by " + cause.ID.Name
			}
			got = append(got, line)
		}
		if diff := cmp.Diff(one.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWaitsThatNeverEnd(t *testing.T) {
	for name, one := range map[string]struct {
		a, b   string
		stalls []ready.StallCause
		cycles []ready.Link
	}{
		"none":                    {b: onA},
		"on itself":               {a: onA, cycles: []ready.Link{ready.ByDependsOn}},
		"on each other":           {a: onB, b: onA, cycles: []ready.Link{ready.ByDependsOn}},
		"through a health check":  {a: onB, b: checksA, cycles: []ready.Link{ready.ByDependsOn}},
		"on a suspended unit":     {a: "suspend: true", b: onA, stalls: []ready.StallCause{ready.Suspended}},
		"on what the server adds": {b: expression("has(dep.metadata.generation)")},
		"on a bare field":         {b: expression("dep.spec.prune"), stalls: []ready.StallCause{ready.BadExpression}},
		"on a field that is left out": {
			a: "force: false", b: expression("dep.spec.force == false"),
			stalls: []ready.StallCause{ready.FailingExpression},
		},
		"on a false expression": {
			b: expression("!dep.spec.prune"), stalls: []ready.StallCause{ready.FalseExpression},
		},
		"on a malformed expression": {b: expression("dep."), stalls: []ready.StallCause{ready.BadExpression}},
	} {
		_, planned := plan(t, map[string]string{"a": one.a, "b": one.b}, true)
		var stalls []ready.StallCause
		for _, stall := range planned.Stalls {
			stalls = append(stalls, stall.Cause)
		}
		var cycles []ready.Link
		for _, cycle := range planned.Cycles {
			cycles = append(cycles, cycle.Link)
		}
		if !slices.Equal(stalls, one.stalls) || !slices.Equal(cycles, one.cycles) {
			t.Errorf("%s: the stalls are %v and the cycles %v", name, stalls, cycles)
		}
	}
}
