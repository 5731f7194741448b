package source

import (
	"math/rand/v2"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/sourceignore"

	"github.com/preflux/preflux/internal/testserver"
)

// keptByFlux asks Flux's own matcher about every file, as source-controller does.
func keptByFlux(t *testing.T, all files, ignore string) files {
	dir := t.TempDir()
	testserver.OpenRepository(t, dir).Write(all)
	domain := strings.Split(dir, string(filepath.Separator))
	patterns := append(must(sourceignore.LoadIgnorePatterns(dir, domain)),
		sourceignore.ReadPatterns(strings.NewReader(ignore), domain)...)
	matcher := sourceignore.NewDefaultMatcher(nil, domain)
	if len(patterns) > 0 {
		matcher = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(domain), patterns...))
	}
	kept := files{}
	for name, text := range all {
		if !matcher.Match(strings.Split(filepath.Join(dir, name), string(filepath.Separator)), false) {
			kept[name] = text
		}
	}
	return kept
}

func TestFilterAgreesWithFlux(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // It must be repeatable.
	some := func(most int, from ...string) (picked []string) {
		for range random.IntN(most + 1) {
			picked = append(picked, from[random.IntN(len(from))])
		}
		return picked
	}
	patterns := func() string {
		return strings.Join(some(3, "/*", "*.md", "!*.md", "a", "/a/", "!/a", "b/", "!b/x.yaml", "a/**/x.yaml", "**/b",
			"!.gitignore", "# note", "x.*\r", ""), "\n")
	}
	for range 200 {
		all := files{}
		dir := func() string { return path.Join(some(3, "a", "b", ".github")...) }
		for _, name := range some(10, "x.yaml", "x.md", "x.png", ".gitignore", ".sops.yaml") {
			all[path.Join(dir(), name)] = name
		}
		for range random.IntN(3) {
			all[path.Join(dir(), ".sourceignore")] = patterns()
		}
		ignore := strings.Join(some(1, patterns()), "")
		filtered, want := must(Filter(treeOf(all), &ignore)), keptByFlux(t, all, ignore)
		equal(t, want, must(readTree(filtered)))
		for name := range all {
			if _, err := filtered.ReadFile(name); (err == nil) != (want[name] == all[name]) && all[name] != "" {
				t.Errorf("reading %s: %v", name, err)
			}
		}
		if t.Failed() {
			t.Fatalf("with files %q and ignore %q", all, ignore)
		}
	}
}
