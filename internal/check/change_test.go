package check_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
)

// A change is two revisions of a repository, and all that is to be found in their merge.
type change struct {
	before, after fixture.Files
	want          []string
}

func expectOfMerge(t *testing.T, changes map[string]change) {
	t.Helper()
	for name, one := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			base, job := fixture.Converge(t, one.before.Job()), one.after.Job()
			job.Running = func() *engine.Cluster { return base }
			var got []string
			for _, verdict := range judgeMerge(base, fixture.Converge(t, job)) {
				got = append(got, linesOf(verdict)...)
			}
			if diff := cmp.Diff(one.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

// claim returns the PersistentVolumeClaim default/data. Its class is on line 7, and its size on line 8.
func claim(class, size string) string {
	return "---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, namespace: default}\nspec:\n" +
		"  accessModes: [ReadWriteOnce]\n  storageClassName: " + class + "\n  resources: {requests: {storage: " +
		size + "}}\n"
}

func TestAFindingPointsAtTheValueThatChanged(t *testing.T) {
	template := claim(`{{ if .Values.quick }}fast{{ else }}slow{{ end }}`, "1Gi")
	expectOfMerge(t, map[string]change{
		"a switch": {
			released(template, "values: {quick: false}"), released(template, "values: {quick: true}"),
			[]string{
				"cluster/web.yaml:9: error: PersistentVolumeClaim/default/data: spec.storageClassName cannot be " +
					"changed [immutable]",
			},
		},
	})
}
