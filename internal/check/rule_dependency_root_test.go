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
	const assumed = "warning: spec.ref of GitRepository/flux-system/flux-system changes"
	for ref, want := range map[string]string{
		"branch: mian":    "error: GitRepository/flux-system/flux-system: http://git.test/fleet has no branch mian",
		"branch: staging": assumed,
		"tag: v1.0.0":     assumed,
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
