package source

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/testserver"
)

const charts = `url: "http://charts.test/stable", `

func TestChartVersions(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	var all []testserver.Chart
	for _, version := range []string{"1.0.0", "1.10.0+b.1", "1.9.0", "2.0.0-rc.1", "v0.5.0"} {
		chart := newChart("app", version)
		all = append(all, chart)
		registry.Push("charts/app", chart.Tag(), chart.Image())
	}
	w.HTTP("charts.test:80", testserver.HelmRepository("/stable", all...))
	const inRegistry = `url: "oci://registry.test/charts/", type: oci, certSecretRef: {name: ca}`
	for _, repository := range []string{charts, `url: "http://charts.test/stable/"`, inRegistry} {
		r := w.run()
		for version, want := range (files{
			"": "1.10.0+b.1", "1.0.0": "1.0.0", "~1.9": "1.9.0", "1.9": "1.9.0", "1.10.0+b.1": "1.10.0+b.1",
			">=2.0.0-0": "2.0.0-rc.1", "v0.5.0": "v0.5.0",
		}) {
			r.chart(repository, "app", version).at(want).has(chartFiles("app", want))
		}
		r.chart(repository, "app", "1.9.1").fails("spec.version", "1.9.1", "1.9.0")
		r.chart(repository, "app", "3.x").fails("spec.version", "3.x")
		r.chart(repository, "apq", "").fails("spec.chart", "no chart apq")
	}
	w.run().chart(charts, "app", "0.5.0").at("v0.5.0")
	w.run().chart(`url: "oci://registry.test/charts"`, "app", "").fails("spec.url", "type: oci")
	w.run().chart(`url: "http://charts.test/other"`, "app", "").fails("spec.url", "404")
}

// serveIndex serves an index beside version 1.0.0 of the chart app, as app.tgz.
func serveIndex(t testing.TB, index string) *world {
	w := newWorld(t)
	w.HTTP("charts.test:80", testserver.Files{
		"/stable/index.yaml": {Body: []byte(index)}, "/stable/app.tgz": {Body: newChart("app", "1.0.0").Archive},
	})
	return w
}

func TestIndexesAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	const plain = `apiVersion: v1
entries:
  another:
  - description: |
      app:
      - version: 9.0.0

      entries:
    urls: &urls
    - app.tgz
    version: 3.0.0
  app:
  - created: "2021-01-01T00:00:00Z"
    name: app
    urls:
    - app.tgz
    version: 1.0.0
  - created: "2020-01-01T00:00:00Z"
    name: app
    urls:
    - older.tgz
    version: 1.0.0
  - urls:
    - invalid.tgz
    version: latest
  empty: []
generated: "2021-01-01T00:00:00Z"
`
	for name, index := range (files{
		"as Helm does": plain,
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"comments": "# index\n---\n" +
			strings.ReplaceAll(plain, "  app:\n  - c", "  # ours\n  app: # ours\n  - c"),
		"quoted name": strings.ReplaceAll(plain, "\n  app:", "\n  \"app\":"),
		"alias":       strings.ReplaceAll(plain, "urls:\n    - app.tgz", "urls: *urls"),
		"null entry":  strings.ReplaceAll(plain, "\n  app:\n", "\n  app:\n  - null\n"),
		"JSON":        string(must(yaml.YAMLToJSON([]byte(plain)))),
		"flow style":  "apiVersion: v1\nentries: {app: [{name: app, version: 1.0.0, urls: [app.tgz]}]}",
		"indented lists": "entries:\n    app:\n        -   version: 1.0.0\n            name: app\n            urls: " +
			"[./app.tgz]\napiVersion: v1",
		"absolute URL": strings.ReplaceAll(plain, "- app.tgz", "- http://charts.test/stable/app.tgz"),
	}) {
		t.Run(name, func(t *testing.T) {
			r := serveIndex(t, index).run()
			r.chart(charts, "app", "").at("1.0.0").has(chartFiles("app", "1.0.0"))
			r.chart(charts, "apps", "").fails("spec.chart", "chart is app")
		})
	}
	for _, index := range []string{"", "<html>", "entries:\n  app:\n  - version: 1.0.0\n"} {
		serveIndex(t, index).run().chart(charts, "app", "").fails("spec.url", "does not serve a Helm index")
	}
	serveIndex(t, strings.ReplaceAll(plain, "- app.tgz", "- file:///app.tgz")).run().chart(charts, "app", "").
		fails("spec.url", "cannot download")
}

// largeIndex has so many charts of 200 versions each, about 120 KB a chart.
func largeIndex(charts int) string {
	index := []byte("apiVersion: v1\nentries:\n")
	for chart := range charts {
		index = fmt.Appendf(index, "  app%d:\n", chart)
		for version := range 200 {
			index = fmt.Appendf(index,
				"  - keywords:\n%s    name: app\n    urls:\n    - app.tgz\n    version: 1.%d.0\n",
				strings.Repeat("    - a rather long keyword\n", 20), version)
		}
	}
	return string(index)
}

func TestIndexIsDownloadedOnce(t *testing.T) {
	t.Parallel()
	w := serveIndex(t, largeIndex(100))
	r := w.run()
	made := w.requestsOf(func() {
		r.chart(charts, "app7", "").at("1.199.0")
		r.chart(charts, "app99", "1.5.x").at("1.5.0")
	})
	equal(t, []string{"charts.test/stable/index.yaml", "charts.test/stable/app.tgz", "charts.test/stable/app.tgz"},
		made)

	// A later run that wants something new asks only whether the index has changed.
	w.run().chart(charts, "app0", "").at("1.199.0")
	if again := w.Requests()[len(made)]; again.Header.Get("If-None-Match") == "" {
		t.Errorf("the second run asked for %v", again)
	}
}

func BenchmarkIndexOfThirtyMegabytes(b *testing.B) {
	w := serveIndex(b, largeIndex(250))
	w.Cache = nil
	for b.Loop() {
		w.run().chart(charts, "app200", "").at("1.199.0")
	}
}

func TestChartCredentialsStayWithTheirHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Cache, w.secrets["login"] = nil, files{"username": "me", "password": password}
	index := []byte("apiVersion: v1\nentries: {app: [{name: app, version: 1.0.0, urls: ['http://cdn.test/app.tgz']}]}")
	w.HTTP("charts.test:80", testserver.BasicAuth("me", password,
		testserver.Files{"/stable/index.yaml": {Body: index}}))
	w.HTTP("cdn.test:80", testserver.BasicAuth("me", password, testserver.Files{
		"/app.tgz": {Body: newChart("app", "1.0.0").Archive},
	}))
	_ = w.run().chart(charts+"secretRef: {name: login}", "app", "").failure([]string{
		"cdn.test", http.StatusText(http.StatusUnauthorized), "passCredentials",
	})
	w.wantNoCredentialAt("cdn.test")
	w.run().chart(charts+"secretRef: {name: login}, passCredentials: true", "app", "").at("1.0.0")
}

func TestIndexDigestIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	index := "apiVersion: v1\nentries: {app: [{name: app, version: 1.0.0, urls: [app.tgz], digest: " +
		strings.Repeat("ab", 32) + "}]}"
	w := serveIndex(t, index)
	for _, w.Offline = range []bool{false, true} {
		w.run().chart(charts, "app", "").has(chartFiles("app", "1.0.0")).warns(Suspect)
	}
}

func TestArchiveThatIsLabelledAsZipped(t *testing.T) {
	t.Parallel()
	w, chart := newWorld(t), newChart("app", "1.0.0")
	w.HTTP("charts.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip")
		}
		testserver.HelmRepository("/stable", chart).ServeHTTP(w, r)
	}))
	equal(t, chart.Archive, must(w.run().chart(charts, "app", "").at("1.0.0").Archive()))
}

func TestSourceControllersLimits(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	chart := newChart("app", "1.0.0")
	registry.Push("charts/app", chart.Tag(), chart.Image())
	w.HTTP("charts.test:80", testserver.HelmRepository("/stable", chart))
	size := int64(len(chart.Archive))
	for _, repository := range []string{
		charts, `url: "oci://registry.test/charts", type: oci, certSecretRef: {name: ca}`,
	} {
		w.helm = HelmLimits{Chart: size}
		w.run().chart(repository, "app", "").at("1.0.0")
		w.helm = HelmLimits{Chart: size - 1}
		w.run().chart(repository, "app", "").fails("spec.chart", "--helm-chart-max-size")
		w.helm = HelmLimits{ChartFile: 10}
		w.run().chart(repository, "app", "").fails("spec.chart", "Chart.yaml", "--helm-chart-file-max-size")
	}
	w.helm = HelmLimits{Index: 10}
	w.run().chart(charts, "app", "").fails("spec.url", "--helm-index-max-size")

	// What is past both limits fails in Flux too.
	w.Cache, w.Limits.ArchiveSize = nil, 20
	w.run().chart(charts, "app", "").fails("spec.url", "--helm-index-max-size")
	w.helm = HelmLimits{}
	w.run().chart(charts, "app", "").pastLimit("--max-archive-size")
}

func TestLoginIsNotBlamedWhereOnlyFluxSendsIt(t *testing.T) {
	t.Parallel()
	for to, isFluxs := range map[string]bool{
		"charts.test:81": true, "cdn.charts.test:80": true, "other.test:80": false,
	} {
		w := newWorld(t)
		w.secrets["login"] = files{"username": "me", "password": password}
		w.HTTP("charts.test:80", redirectTo("http://"+to, "/", nil))
		w.HTTP(to, testserver.BasicAuth("me", password, nil))
		equal(t, isFluxs, w.run().chart(charts+"secretRef: {name: login}", "app", "").failure(nil).Unreachable)
		w.wantNoCredentialAt(to)
	}
}
