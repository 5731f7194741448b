package preflux_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// checkMerge holds a diff, and a test with a base, to what Flux did to the running cluster.
func checkMerge(t *testing.T, recorded *testserver.Case, options, exact preflux.Options) {
	t.Helper()
	options.Base, exact.Base, exact.NoStrip = testserver.CaseBase, testserver.CaseBase, true
	got := must(preflux.Diff(t.Context(), exact))
	told := printed(&preflux.Report{Findings: got.Findings})
	diffBothWays(t, option.Config{
		Path: options.Path, KubeVersion: options.KubeVersion, FeatureGates: options.FeatureGates,
		CacheDir: options.CacheDir, Dial: options.Dial,
	}, option.Call{Base: options.Base})
	for command, failed := range map[string]bool{
		"the diff of a closed world": got.Failed,
		"the diff":                   must(preflux.Diff(t.Context(), options)).Failed,
		"the test":                   must(preflux.Test(t.Context(), options)).Failed,
	} {
		if failed == recorded.Healthy() {
			t.Errorf("%s has Failed %t, but Flux's health is %t\n%s", command, failed, recorded.Healthy(), told)
		}
	}
	isHelpful := func(f result.Finding) bool { return f.Severity == result.Error && f.Line > 0 && f.Hint != "" }
	if !recorded.Healthy() && !slices.ContainsFunc(got.Findings, isHelpful) {
		t.Errorf("no error has a line and a hint:\n%s", told)
	}

	isRacy := recorded.Findings != nil && recorded.Findings.Racy
	warns := slices.ContainsFunc(got.Findings, func(f result.Finding) bool { return f.Rule == "prune" })
	if warns != (isRacy || losesData(recorded)) {
		t.Errorf("whether there is a prune finding is %t, for the effects %v:\n%s", warns, recorded.Effects, told)
	}

	statuses, isHelmReady := statusesOf(&preflux.Report{Clusters: got.Clusters}), true
	for name, unit := range recorded.Units {
		isStuck := statuses[name] == "failed" || statuses[name] == "blocked"
		if isStuck == (unit.Ready || unit.Suspended) {
			t.Errorf("%s is %q; Flux says: %s\n%s", name, statuses[name], unit.Message, told)
		}
		isHelmReady = isHelmReady && (unit.Ready || unit.Suspended || !strings.HasPrefix(name, "HelmRelease/"))
	}
	// How far a failed Helm action gets is not predicted, and a race has no one outcome.
	if isHelmReady && !isRacy {
		checkEffects(t, recorded, got.Changes)
	}
}

func losesData(recorded *testserver.Case) bool {
	for name, effect := range recorded.Effects {
		kind, _, _ := strings.Cut(name, "/")
		holdsData := kind == "PersistentVolumeClaim" || kind == "Namespace" || kind == "CustomResourceDefinition"
		if holdsData && (effect == "delete" || effect == "replace") {
			return true
		}
	}
	return false
}

func checkEffects(t *testing.T, recorded *testserver.Case, changes []result.Change) {
	t.Helper()
	want, got := map[string]string{}, map[string]string{}
	for name, effect := range recorded.Effects {
		if !strings.HasPrefix(name, "HelmChart/") { // helm-controller makes those for itself.
			want[name] = effect
		}
	}
	for _, change := range changes {
		if change.Effect != result.NoEffect && change.Effect != result.Orphan {
			got[change.Kind+"/"+change.Namespace+"/"+change.Name] = string(change.Effect)
		} else if change.Reason == "" {
			t.Errorf("%s has the effect %s, and no reason", change.Object(), change.Effect)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the effects (-Flux +ours):\n%s", diff)
	}
}
