package source

import (
	"crypto/md5" //nolint:gosec // S3's ETags
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/testserver"
)

const bucket = "endpoint: s3.test, insecure: true, bucketName: config, "

func TestBucket(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s3 := testserver.S3(t, "config", files{
		".sourceignore": "*.md", "README.md": "", "logo.png": "png", "apps/a b+c%.yaml": "odd", "apps/é.yaml": "é",
		"apps/notes.md": "", "infra/c.yaml": "c",
	})
	w.HTTP("s3.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.RawQuery += "&max-keys=2"
		s3.ServeHTTP(w, r)
	}))
	r := w.run()
	r.bucket(bucket).has(files{"logo.png": "png", "apps/a b+c%.yaml": "odd", "apps/é.yaml": "é", "infra/c.yaml": "c"})
	r.bucket(bucket + "prefix: apps/").has(files{"apps/a b+c%.yaml": "odd", "apps/é.yaml": "é"})
	r.bucket(bucket + "prefix: apps/n, ignore: '!notes.md'").has(files{"apps/notes.md": ""})
	listing := fmt.Appendf(nil, "infra/c.yaml %x\n", md5.Sum([]byte("c"))) //nolint:gosec // S3's ETags
	r.bucket(bucket + "prefix: infra").at(fmt.Sprintf("sha256:%x", sha256.Sum256(listing)))
	r.bucket("endpoint: s3.test, insecure: true, bucketName: other").fails("spec.bucketName", "no bucket other")
	r.bucket("endpoint: 'http://s3.test', bucketName: config").fails("spec.endpoint", "no scheme")
	r.bucket(bucket + "provider: azure").unreachable("--source")
}

func TestBucketSignsForItsRegion(t *testing.T) {
	t.Parallel()
	w, s3 := newWorld(t), testserver.S3(t, "config", files{"a": "a"})
	w.Cache = nil
	w.HTTP("s3.test:80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch signature := r.Header.Get("Authorization"); {
		case !strings.HasPrefix(signature, "AWS4-HMAC-SHA256 Credential=me/") || strings.Contains(signature, password):
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		case !strings.Contains(signature, "/eu-north-1/s3/"):
			http.Error(w, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-north-1</Region></Error>",
				http.StatusBadRequest)
		default:
			s3.ServeHTTP(w, r)
		}
	}))
	w.secrets = map[string]files{
		"right": {"accesskey": "me", "secretkey": password}, "wrong": {"accesskey": "you", "secretkey": password},
		"half": {"accesskey": "me"},
	}
	w.run().bucket(bucket + "secretRef: {name: right}").has(files{"a": "a"})
	w.run().bucket(bucket+"secretRef: {name: right}, region: us-west-1").fails("spec.region", "eu-north-1")
	w.run().bucket(bucket+"secretRef: {name: wrong}").fails("spec.secretRef", "403")
	w.run().bucket(bucket+"secretRef: {name: half}").fails("spec.secretRef", "secretkey")
	w.run().bucket(bucket + "secretRef: {name: unknown}").unreachable("--supply")
}

func TestBucketKeysStayInside(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.HTTP("s3.test:80", testserver.S3(t, "config", files{"a/../../up": ""}))
	w.run().bucket(bucket).fails("", "outside")
}
