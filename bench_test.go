package preflux_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/preflux/preflux"
)

// bench runs work on generated repositories, with no cache and with a warm one.
func bench(b *testing.B, work func(preflux.Options, files) error) {
	for _, size := range []struct{ clusters, apps int }{{1, 1}, {1, 200}, {20, 120}} {
		repository := fleet(size.clusters, size.apps)
		dir := repository.write(b, b.TempDir())
		for _, cache := range []string{"none", "warm"} {
			b.Run(fmt.Sprintf("clusters=%d/apps=%d/cache=%s", size.clusters, size.apps, cache), func(b *testing.B) {
				options := preflux.Options{Path: dir, CacheDir: b.TempDir(), NoCache: cache == "none", WithYAML: true}
				_ = work(options, repository) // A failure shows in the loop.
				for b.Loop() {
					if err := work(options, repository); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkRender(b *testing.B) {
	bench(b, func(options preflux.Options, _ files) error {
		_, err := preflux.Render(b.Context(), options)
		return err
	})
}

func BenchmarkTest(b *testing.B) {
	bench(b, func(options preflux.Options, _ files) error {
		_, err := preflux.Test(b.Context(), options)
		return err
	})
}

func BenchmarkDiff(b *testing.B) {
	bases := map[string]string{}
	bench(b, func(options preflux.Options, repository files) error {
		if bases[options.Path] == "" {
			base := maps.Clone(repository)
			base["apps/app-0/release.yaml"] = release("app-0", localChart, "tag: v0")
			bases[options.Path] = base.write(b, b.TempDir())
		}
		options.PathOrig = bases[options.Path]
		_, err := preflux.Diff(b.Context(), options)
		return err
	})
}

func BenchmarkExplain(b *testing.B) {
	bench(b, func(options preflux.Options, _ files) error {
		_, err := preflux.Explain(b.Context(), options, "Deployment/app-0", "spec.template.spec.containers[0].image")
		return err
	})
}
