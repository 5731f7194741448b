package preflux_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/report"
)

// TestRecordings holds the verdicts and objects to what real Flux did, and the
// findings to what each case says a user should be told.
func TestRecordings(t *testing.T) {
	dirs := must(filepath.Glob("testdata/*/*/expected.json"))
	if len(dirs) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range dirs {
		recorded := must(testserver.LoadCase(filepath.Dir(file)))
		t.Run(recorded.Name, func(t *testing.T) {
			t.Parallel()
			checkout, dial := testserver.ServeCase(t, recorded.Dir)
			options := preflux.Options{
				Path: filepath.Join(checkout, testserver.CaseEntry), KubeVersion: recorded.KubeVersion,
				CacheDir: t.TempDir(), Dial: dial, FeatureGates: map[string]bool{},
			}
			for gate := range strings.FieldsFuncSeq(recorded.FeatureGates, func(r rune) bool { return r == ',' }) {
				name, value, _ := strings.Cut(gate, "=")
				options.FeatureGates[name] = value == "true"
			}
			exact := options
			exact.ClosedWorld = true
			exact.Decrypt = true
			exact.ShowSecrets = true
			exact.AllowUnknown = true
			if recorded.Supply != "" {
				exact.Supply = []preflux.File{{Name: "supplied", Data: must(os.ReadFile(recorded.Supply))}}
			}
			if recorded.IsMerge {
				checkMerge(t, recorded, options, exact)
				return
			}
			checkVerdicts(t, recorded, must(preflux.Test(t.Context(), exact)))
			checkDefaults(t, recorded, must(preflux.Test(t.Context(), options)))
			checkObjects(t, recorded, must(preflux.Render(t.Context(), exact)))
			if recorded.Findings != nil {
				checkFindings(t, recorded.Findings, must(preflux.Test(t.Context(), options)))
				checkFix(t, recorded.Findings, options)
			}
		})
	}
}

func checkVerdicts(t *testing.T, recorded *testserver.Case, got *preflux.Report) {
	t.Helper()
	statuses := statusesOf(got)
	for name, unit := range recorded.Units {
		want := []string{"failed", "blocked"}
		if unit.Suspended {
			want = []string{"suspended"}
		} else if unit.Ready {
			want = []string{"passed"}
		}
		if !slices.Contains(want, statuses[name]) {
			t.Errorf("%s is %q, want %v; Flux says: %s\n%s", name, statuses[name], want, unit.Message, printed(got))
		}
		delete(statuses, name)
	}
	for name, status := range statuses {
		if status != "blocked" {
			t.Errorf("%s is %s, but never exists in Flux", name, status)
		}
	}
	if got.Failed == recorded.Healthy() || got.Incomplete {
		t.Errorf("Failed is %t and Incomplete %t, but Flux's health is %t\n%s", got.Failed, got.Incomplete,
			recorded.Healthy(), printed(got))
	}
}

// checkDefaults holds a run that may assume to Flux's verdict. It may pass what
// Flux fails only if it says what it has assumed.
func checkDefaults(t *testing.T, recorded *testserver.Case, got *preflux.Report) {
	t.Helper()
	switch {
	case recorded.Healthy() && got.Failed && recorded.Supply == "":
		t.Errorf("Flux succeeds, but by default:\n%s", printed(got))
	case !recorded.Healthy() && !got.Failed && len(got.Assumptions) == 0:
		t.Errorf("Flux fails, but by default:\n%s", printed(got))
	}
}

func checkObjects(t *testing.T, recorded *testserver.Case, got *preflux.Build) {
	t.Helper()
	built := objectsOf(got)
	sent := map[string]bool{}
	for _, unit := range recorded.Units {
		for _, want := range unit.Sent() {
			name := nameOf(want)
			delete(object.Map(want, "metadata"), "creationTimestamp")
			sent[name] = true
			if unit.Ready && !slices.ContainsFunc(built[name], func(o map[string]any) bool {
				return cmp.Equal(want, o)
			}) {
				t.Errorf("%s (-Flux +ours):\n%s", name, cmp.Diff([]map[string]any{want}, built[name]))
			}
		}
	}
	for name := range built {
		if !sent[name] && recorded.Healthy() {
			t.Errorf("%s is never sent by Flux", name)
		}
	}
}

func checkFindings(t *testing.T, want *testserver.Findings, got *preflux.Report) {
	t.Helper()
	left := slices.Clone(got.Findings)
	for _, expected := range want.Expect {
		i := slices.IndexFunc(left, func(f preflux.Finding) bool { return isLike(expected, f) })
		if i < 0 {
			t.Errorf("no finding is like %+v:\n%s", expected, printed(got))
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	if len(left) > 0 {
		t.Errorf("the case expects none of these:\n%s", printed(&preflux.Report{Findings: left}))
	}
	for _, secret := range want.Never {
		if bytes.Contains(must(json.Marshal(got)), []byte(secret)) {
			t.Errorf("%s is shown", secret)
		}
	}
}

func isLike(expected testserver.Finding, f preflux.Finding) bool {
	text := fmt.Sprint(f.Message, f.Hint, f.Notes)
	for _, note := range f.Notes {
		text += note.Message
	}
	lacksWord := slices.ContainsFunc(expected.Mentions, func(word string) bool { return !strings.Contains(text, word) })
	return slices.Contains(expected.Rule, f.Rule) && slices.Contains(expected.Severity, string(f.Severity)) &&
		slices.Contains(expected.At, fmt.Sprintf("%s:%d", f.File, f.Line)) && !lacksWord && f.Hint != ""
}

func checkFix(t *testing.T, want *testserver.Findings, options preflux.Options) {
	t.Helper()
	edits, left, err := preflux.Fix(t.Context(), options)
	if err != nil || len(edits) > 0 != want.Fixable {
		t.Fatalf("got %d edits and the error %v, but Fixable is %t", len(edits), err, want.Fixable)
	}
	if !want.Fixable {
		return
	}
	if err := preflux.Apply(edits); err != nil || len(left.Findings) > 0 {
		t.Fatalf("got the error %v, and these are left:\n%s", err, printed(left))
	}
	if again, _, _ := preflux.Fix(t.Context(), options); len(again) > 0 {
		t.Errorf("a second fix changes %s", again[0].File)
	}
	built := objectsOf(must(preflux.Render(t.Context(), options)))
	for _, fixed := range want.Fixed {
		var steps []string
		for _, step := range fixed.Field {
			steps = append(steps, fmt.Sprint(step))
		}
		if got, _ := object.Get(built[fixed.Object][0], steps...); got != fixed.Value {
			t.Errorf("%v of %s is %#v, want %#v", steps, fixed.Object, got, fixed.Value)
		}
	}
}

func statusesOf(r *preflux.Report) map[string]string {
	statuses := map[string]string{}
	for _, cluster := range r.Clusters {
		for _, unit := range cluster.Units {
			statuses[unit.ID()] = string(unit.Status)
		}
	}
	return statuses
}

func nameOf(fields map[string]any) string {
	return object.String(fields, "kind") + "/" + object.String(fields, "metadata", "namespace") + "/" +
		object.String(fields, "metadata", "name")
}

// objectsOf has the objects of a build by name, as JSON reads them.
func objectsOf(build *preflux.Build) map[string][]map[string]any {
	all := map[string][]map[string]any{}
	for _, unit := range build.Units {
		for _, o := range unit.Objects {
			var fields map[string]any
			_ = json.Unmarshal(o.JSON(), &fields)
			all[nameOf(fields)] = append(all[nameOf(fields)], fields)
		}
	}
	return all
}

func printed(r *preflux.Report) string {
	var text strings.Builder
	_ = report.Test(&text, "text", r, report.Style{})
	return text.String()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
