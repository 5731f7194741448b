package check_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/testserver"
)

func TestTheOwnSourceIsPointedElsewhere(t *testing.T) {
	root, network := t.TempDir(), testserver.NewNetwork(t)
	repository := testserver.NewRepository(t, filepath.Join(root, "fleet"))
	repository.Commit(fixture.Files{"README.md": "fleet"})
	repository.Git("branch", "staging")
	network.HTTP("git.test:80", testserver.Git(root))
	following := func(ref string) fixture.Files {
		return fixture.Files{"cluster/source.yaml": inFlux("source.toolkit.fluxcd.io/v1", "GitRepository",
			"flux-system", "spec: {interval: 1h, url: 'http://git.test/fleet', ref: {"+ref+"}}")}
	}
	const refused = "error: GitRepository/flux-system/flux-system: http://git.test/fleet has no "
	const assumed = "warning: spec.ref of GitRepository/flux-system/flux-system changes"
	for ref, want := range map[string]string{
		"branch: mian":          refused + "branch mian",
		"name: refs/heads/mian": refused + "reference",
		"branch: staging":       assumed,
		"tag: v1.0.0":           assumed,
	} {
		s := &scene{t: t, base: following("branch: main"), files: following(ref), network: network}
		var got []string
		for _, verdict := range s.verdicts() {
			got = append(got, linesOf(verdict)...)
		}
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("with %s, the findings are %q, want one with %q", ref, got, want)
		}
	}
}

func TestDeletingTheFluxInstanceIsAnError(t *testing.T) {
	instance := inFlux("fluxcd.controlplane.io/v1", "FluxInstance", "flux",
		"spec: {distribution: {version: 2.x, registry: registry.test/flux}}")
	kept := strings.Replace(instance, "{name:", "{annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}, name:", 1)
	rest := web("a: b")
	expectOfMerge(t, map[string]change{
		"pruned": {app(instance+rest, ""), app(rest, ""), []string{
			"app/all.yaml:4: error: merging deletes FluxInstance flux-system/flux, so Flux Operator uninstalls Flux " +
				"[dependency]",
		}},
		"left in the cluster": {app(kept+rest, ""), app(rest, ""), nil},
	})
}
