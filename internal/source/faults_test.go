package source

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/preflux/preflux/internal/testserver"
)

// patience is a stall limit that makes the pauses between attempts short.
const patience = 3 * time.Second

// A fault stands between a client and a server. It is given the true answer.
type fault func(w http.ResponseWriter, r *http.Request, body []byte)

// everyKind serves a source of every kind at one host. While faults are left,
// they strike the downloads: not the lists and manifests that lead to them.
type everyKind struct {
	*world
	fetches map[string]func(*run) outcome
	fault   fault
	left    atomic.Int32
}

func serveEveryKind(t *testing.T, fault fault) *everyKind {
	w, root, app := newGit(t)
	app.Commit(content)
	registry, mux := testserver.NewRegistry(t), http.NewServeMux()
	registry.Push("app", "latest", testserver.FluxImage(content))
	mux.Handle("/app.git/", testserver.Git(root))
	mux.Handle("/v2/", registry)
	mux.Handle("/config/", testserver.S3(t, "config", files{"object": "a"}))
	mux.Handle("/charts/", testserver.HelmRepository("/charts", newChart("app", "1.0.0")))
	mux.Handle("/", testserver.Files{"/file": {Body: []byte("a")}})
	e := &everyKind{world: w, fault: fault, fetches: map[string]func(*run) outcome{
		"git":   func(r *run) outcome { return r.git(`url: "http://all.test:81/app.git", ref: {branch: main}`) },
		"base":  func(r *run) outcome { return r.base("http://all.test:81/app.git") },
		"oci":   func(r *run) outcome { return r.oci(`url: "oci://all.test:81/app", insecure: true`) },
		"chart": func(r *run) outcome { return r.chart(`url: "http://all.test:81/charts"`, "app", "") },
		"bucket": func(r *run) outcome {
			return r.bucket(`endpoint: "all.test:81", insecure: true, bucketName: config`)
		},
		"file": func(r *run) outcome { return r.file("http://all.test:81/file") },
	}}
	w.Limits.Stall = patience
	w.HTTP("all.test:81", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		isDownload := r.Method == http.MethodPost || strings.Contains(path, "/blobs/") ||
			strings.HasSuffix(path, ".tgz") || path == "/file" || path == "/config/object"
		if !isDownload || e.left.Add(-1) < 0 {
			mux.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		mux.ServeHTTP(answer, r)
		for _, name := range []string{"Etag", "Last-Modified"} {
			w.Header()[name] = answer.Header()[name]
		}
		e.fault(w, r, answer.Body.Bytes())
	}))
	return e
}

func (e *everyKind) succeeds(kind string) {
	e.t.Helper()
	e.fetches[kind](e.run()).has(map[string]files{
		"git": content, "base": content, "oci": content, "chart": chartFiles("app", "1.0.0"), "bucket": {"object": "a"},
		"file": {"file": "a"},
	}[kind])
}

// forEveryKind runs a test in parallel for each of the kinds.
func forEveryKind(t *testing.T, kinds string, fault fault, test func(e *everyKind, kind string)) {
	for kind := range strings.FieldsSeq(kinds) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(serveEveryKind(t, fault), kind)
		})
	}
}

const allKinds = "git base oci chart bucket file"

func status(code int) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ []byte) { w.WriteHeader(code) }
}

func truncated(w http.ResponseWriter, _ *http.Request, body []byte) {
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body[:len(body)/2])
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	faults := []fault{status(http.StatusBadGateway), status(http.StatusTooManyRequests), truncated,
		func(http.ResponseWriter, *http.Request, []byte) { panic(http.ErrAbortHandler) }}
	forEveryKind(t, allKinds, nil, func(e *everyKind, kind string) {
		e.fault = func(w http.ResponseWriter, r *http.Request, body []byte) { faults[e.left.Load()](w, r, body) }
		e.left.Store(4)
		e.succeeds(kind)
	})
}

func TestLastingFaultsAreReported(t *testing.T) {
	t.Parallel()
	forEveryKind(t, "git oci file", truncated, func(e *everyKind, kind string) {
		e.left.Store(100)
		e.fetches[kind](e.run()).unreachable("all.test", "broke off")
		equal(e.t, 100-5, e.left.Load())
		e.left.Store(0)
		e.succeeds(kind)
	})
}

func TestAlteredDownloadsAreRefused(t *testing.T) {
	t.Parallel()
	altered := func(w http.ResponseWriter, _ *http.Request, body []byte) {
		body[len(body)*2/3] ^= 0xff
		_, _ = w.Write(body)
	}
	forEveryKind(t, "git base oci chart", altered, func(e *everyKind, kind string) {
		e.left.Store(100)
		e.fetches[kind](e.run()).unreachable("all.test")
		e.left.Store(0)
		e.succeeds(kind) // Nothing of it was kept.
	})
}

func TestAlteredManifestIsRefused(t *testing.T) {
	t.Parallel()
	w, asked := newWorld(t), "sha256:"+strings.Repeat("0", 64)
	w.serveTLS("registry.test", testserver.Files{
		"/v2/org/app/manifests/" + asked: {Body: []byte("{}"), ContentType: "a/b"},
	})
	w.run().oci(appOCI+"ref: {digest: '"+asked+"'}").unreachable("digest mismatch", asked)
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	busy := func(wait string) fault {
		return func(w http.ResponseWriter, _ *http.Request, _ []byte) {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	e, start := serveEveryKind(t, busy("1")), time.Now()
	e.left.Store(1)
	e.succeeds("file")
	if time.Since(start) < time.Second {
		t.Error("the server was asked again too soon")
	}
	// There is no point in waiting past the limit.
	for _, wait := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		e.fault = busy(wait)
		e.left.Store(2)
		e.fetches["oci"](e.run()).unreachable("429")
		equal(t, 1, e.left.Load())
	}
}

func TestStalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Limits.Stall = 50 * time.Millisecond
	w.HTTP("halfway.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte("some"))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	for _, address := range []string{"silent.test:22", "silent.test:80", "silent.test:443"} {
		w.Listen(address)
	}
	login := w.SSH("git.test:22", t.TempDir())
	w.secrets["ssh"] = files{"identity": login.Identity, "known_hosts": login.KnownHosts}
	r := w.run()
	for _, o := range []outcome{
		r.file("http://halfway.test/a"), r.file("http://silent.test/a"), r.file("https://silent.test/a"),
		r.file("https://silent.test/b"),
		r.git(`url: "ssh://silent.test/a", secretRef: {name: ssh}`),
	} {
		o.unreachable("--max-stall")
	}

	w.Limits.Stall = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(10*time.Millisecond, cancel)
	if _, err := w.run().File(ctx, "http://halfway.test/a"); !errors.Is(err, context.Canceled) {
		t.Errorf("when interrupted: %v", err)
	}
}

func TestEndlessAnswers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Limits.ArchiveSize = 256 << 10
	w.serveTLS("registry.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `<list?last=a>; rel="next"`)
		_, _ = w.Write([]byte(`{"tags": ["a"]}`))
	}))
	w.HTTP("s3.test:80", testserver.Files{"/config/": {Body: []byte(
		"<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken></ListBucketResult>")}})
	w.HTTP("stream.test:80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(bytes.Repeat([]byte("a"), 4096))
		}
	}))
	r := w.run()
	for _, o := range []outcome{
		r.oci(appOCI + "ref: {semver: 1.x}"), r.bucket(bucket + "region: here"), r.file("http://stream.test/a"),
	} {
		o.pastLimit("--max-archive-size")
	}
}
