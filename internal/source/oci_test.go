package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/testserver"
)

const appOCI = `url: "oci://registry.test/org/app", certSecretRef: {name: ca}, `

// serveTLS serves at a host's port 443, and adds its certificate to the Secret ca.
func (w *world) serveTLS(host string, handler http.Handler) {
	w.secrets["ca"] = files{"ca.crt": w.secrets["ca"]["ca.crt"] + string(w.HTTPS(host+":443", handler).Cert)}
}

func newRegistry(t testing.TB) (*world, *testserver.Registry) {
	w, registry := newWorld(t), testserver.NewRegistry(t)
	w.serveTLS("registry.test", registry)
	return w, registry
}

func TestOCIReferences(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	registry.PageSize = 2
	digests := files{}
	for _, tag := range []string{"1.0.0", "1.9.0", "2.0.0-rc.1", "2.0.0-test.1", "latest", "v1.10.0"} {
		digests[tag] = registry.Push("org/app", tag, testserver.FluxImage(files{"a": tag}))
	}
	for ref, want := range (files{
		"":                        "latest",
		"tag: 1.0.0":              "1.0.0",
		"tag: 1.0.0, semver: 1.x": "v1.10.0",
		"semver: '>=1.0.0-0'":     "2.0.0-test.1",
		"semver: '>=1.0.0-0', semverFilter: '-rc'": "2.0.0-rc.1",
	}) {
		w.run().oci(appOCI + "ref: {" + ref + "}").has(files{"a": want}).at(want + "@" + digests[want])
	}
	r := w.run()
	r.oci(appOCI + "ref: {semver: 1.x, digest: '" + digests["1.0.0"] + "'}").has(files{"a": "1.0.0"}).
		at(digests["1.0.0"])
	r.oci(appOCI+"ref: {tag: 1.9.1}").fails("spec.ref.tag", "no tag 1.9.1", "nearest tag is 1.9.0")
	r.oci(appOCI+"ref: {tag: ../../x}").fails("spec.ref.tag", "no tag")
	r.oci(appOCI+"ref: {semver: 5.x}").fails("spec.ref.semver", "5.x")
	r.oci(appOCI + "ref: {semver: 1.x, semverFilter: (}").fails("spec.ref.semverFilter")
	r.oci(appOCI+"ref: {digest: 'sha256:"+strings.Repeat("0", 64)+"'}").fails("spec.ref.digest", "no digest")
	r.oci(appOCI+"ref: {digest: abc}").fails("spec.ref.digest", "not a digest")
	r.oci(`url: "oci://registry.test/org/app:1.0.0"`).fails("spec.url", "spec.ref")
	r.oci(`url: "oci://registry.test/org/other", certSecretRef: {name: ca}`).fails("spec.url", "nor any other")
}

func TestOCILayers(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	chart := newChart("app", "1.0.0+build.1")
	manifest := registry.Push("org/app", chart.Tag(),
		append(testserver.FluxImage(files{"a": "a", "b.png": "b"}), chart.Image()[1]))
	const tagged = appOCI + "ref: {tag: 1.0.0_build.1}, "
	r := w.run()
	r.oci(tagged).has(files{"a": "a"})
	r.oci(tagged + "ignore: a").has(files{"b.png": "b"})
	r.oci(tagged + "layerSelector: {operation: copy}").has(files{"a": "a", "b.png": "b"})
	copied := r.oci(appOCI + "ref: {semver: 1.x}, layerSelector: {operation: copy, mediaType: " +
		testserver.ChartLayer + "}")
	equal(t, chart.Archive, must(copied.at("1.0.0_build.1@"+manifest).Archive()))
	r.oci(tagged+"layerSelector: {mediaType: other}").fails("spec.layerSelector.mediaType", testserver.ChartLayer)

	index := registry.PushManifest("org/app", "index",
		testserver.File{ContentType: ocispec.MediaTypeImageIndex, Body: fmt.Appendf(nil,
			`{"schemaVersion": 2, "manifests": [{"mediaType": %q, "digest": %q, "size": 1}]}`,
			ocispec.MediaTypeImageManifest, manifest)})
	r.oci(appOCI + "ref: {tag: index}").has(files{"a": "a"}).at("index@" + index)
}

func TestOCISchemes(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	w.Cache = nil
	registry.Push("app", "latest", testserver.FluxImage(files{"a": "a"}))
	w.HTTP("plain.test:80", registry)
	w.HTTP("plain.test:5000", registry)
	w.HTTP("localhost:5000", registry)
	w.HTTPS("secure.test:5000", registry)
	for _, host := range []string{"registry.test", "secure.test:5000", "plain.test", "plain.test:5000"} {
		w.run().oci(`url: "oci://` + host + `/app", insecure: true`).has(files{"a": "a"})
		w.run().oci(`url: "oci://` + host + `/app"`).unreachable(host)
	}
	w.run().oci(`url: "oci://localhost:5000/app"`).has(files{"a": "a"})

	registry.Push("library/app", "latest", testserver.FluxImage(files{"a": "hub"}))
	w.serveTLS(dockerHub, registry)
	w.run().oci(`url: "oci://docker.io/app", certSecretRef: {name: ca}`).has(files{"a": "hub"})
}

// fetchCharts fetches many charts at once, as a run does.
func fetchCharts(w *world, count int) {
	var group sync.WaitGroup
	r := w.run()
	defer r.Close()
	for i := range 2 * count {
		group.Go(func() {
			if err := r.oci(fmt.Sprintf(`url: "oci://registry.test/app%d", certSecretRef: {name: ca}`,
				i/2)).err; err != nil {
				w.t.Error(err)
			}
		})
	}
	group.Wait()
}

func pushCharts(registry *testserver.Registry, count int) {
	for i := range count {
		registry.Push(fmt.Sprint("app", i), "latest", newChart(fmt.Sprint("app", i), "1.0.0").Image())
	}
}

func TestOCITakesTheFewestRoundTrips(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	pushCharts(registry, 30)
	equal(t, 2*30, len(w.requestsOf(func() { fetchCharts(w, 30) }))) // a manifest and a blob each
	equal(t, 1, w.Connections())
	equal(t, nil, w.requestsOf(func() { fetchCharts(w, 30) }))
}

func BenchmarkSixtyCharts(b *testing.B) {
	w, registry := newRegistry(b)
	pushCharts(registry, 60)
	w.Cache = nil
	for b.Loop() {
		fetchCharts(w, 60)
	}
}

func archiveOf(headers ...tar.Header) []byte {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, header := range headers {
		_ = archive.WriteHeader(&header)
		_, _ = archive.Write(make([]byte, header.Size))
	}
	_, _ = archive.Close(), zipped.Close()
	return out.Bytes()
}

func TestArchivesThatAreRefused(t *testing.T) {
	t.Parallel()
	w, registry := newRegistry(t)
	w.Cache, w.Limits = nil, limit.Limits{ArchiveSize: 256 << 10}
	fetch := func(layer []byte) outcome {
		registry.Push("org/app", "latest", testserver.Image{{Body: []byte("{}")}, {Body: layer}})
		return w.run().oci(appOCI)
	}
	var many, repeated []tar.Header
	for i := range 3000 {
		many = append(many, tar.Header{Name: fmt.Sprint(i)})
		repeated = append(repeated, tar.Header{Name: "same"})
	}
	whole := testserver.Archive("", files{"a": fmt.Sprint(many)[:100_000]})
	for _, test := range []struct {
		layer []byte
		want  string
	}{
		{archiveOf(tar.Header{Name: "../up"}), "outside"},
		{archiveOf(tar.Header{Name: "a/../../up"}), "outside"},
		{archiveOf(tar.Header{Name: "/absolute"}), "outside"},
		{archiveOf(tar.Header{Name: `..\up`}), "outside"},
		{archiveOf(tar.Header{Name: "pipe", Typeflag: tar.TypeFifo}), "neither a file nor a directory"},
		{archiveOf(tar.Header{Name: "a"}, tar.Header{Name: "a/b"}), "both a file and a directory"},
		{archiveOf(tar.Header{Name: strings.Repeat("a/", 3000) + "b"}), "longer than"},
		{archiveOf(tar.Header{Name: "zeros", Size: 1 << 20}), "--max-archive-size"},
		{archiveOf(many...), "--max-archive-size"},
		{archiveOf(repeated...), "--max-archive-size"},
		{make([]byte, 1<<20), "--max-archive-size"},
		{whole[:len(whole)/2], "damaged"},
		{[]byte("kind: ConfigMap"), "not a .tar.gz"},
	} {
		if strings.HasPrefix(test.want, "--") {
			fetch(test.layer).pastLimit(test.want)
		} else {
			fetch(test.layer).fails("", test.want)
		}
	}
	fetch(archiveOf(tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "/"}, tar.Header{Name: "./link/a"})).
		has(files{"link/a": ""})
}
