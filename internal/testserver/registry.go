package testserver

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// The media types of the layers that Helm and Flux push.
const (
	ChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	FluxLayer  = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// An Image is an OCI artifact: a configuration, then layers.
type Image []File

// FluxImage returns what "flux push artifact" makes of files.
func FluxImage(files map[string]string) Image {
	return Image{{[]byte("{}"), "application/vnd.cncf.flux.config.v1+json"}, {Archive("", files), FluxLayer}}
}

// Image returns what "helm push" makes of the chart.
func (c Chart) Image() Image {
	return Image{{toJSON(c), "application/vnd.cncf.helm.config.v1+json"}, {c.Archive, ChartLayer}}
}

// Tag returns the tag that "helm push" gives the chart.
func (c Chart) Tag() string { return strings.ReplaceAll(c.Version, "+", "_") }

func (image Image) manifest() File {
	var blobs []ocispec.Descriptor
	for _, blob := range image {
		blobs = append(blobs, ocispec.Descriptor{
			MediaType: blob.ContentType, Digest: digest.FromBytes(blob.Body), Size: int64(len(blob.Body)),
		})
	}
	manifest := map[string]any{
		"schemaVersion": 2, "mediaType": ocispec.MediaTypeImageManifest, "config": blobs[0], "layers": blobs[1:],
	}
	return File{toJSON(manifest), ocispec.MediaTypeImageManifest}
}

// push adds the answers that a registry would give about an image.
func (f Files) push(repository, tag string, image Image) {
	base, manifest := "/v2/"+repository+"/", image.manifest()
	for _, blob := range image {
		f[base+"blobs/"+digest.FromBytes(blob.Body).String()] = File{blob.Body, "application/octet-stream"}
	}
	f[base+"manifests/"+tag], f[base+"manifests/"+digest.FromBytes(manifest.Body).String()] = manifest, manifest
	list := tagList{Name: repository}
	_ = json.Unmarshal(f[base+"tags/list"].Body, &list) // The first tag finds none.
	list.Tags = append(list.Tags, tag)
	f[base+"tags/list"], f["/v2/"] = File{toJSON(list), "application/json"}, File{[]byte("{}"), "application/json"}
}

type tagList struct {
	Name string   `json:"name"`
	Tags []string `json:"tags"`
}

// A Registry is go-containerregistry's OCI registry, with the paging of the
// distribution specification added.
type Registry struct {
	PageSize int // the most tags in one answer; 0 means all

	t     testing.TB
	inner http.Handler
}

// NewRegistry returns an empty registry.
func NewRegistry(t testing.TB) *Registry {
	return &Registry{t: t, inner: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
}

// Push uploads an image, and returns the digest of its manifest.
func (r *Registry) Push(repository, tag string, image Image) string {
	for _, blob := range image {
		r.call(http.MethodPost, "/v2/"+repository+"/blobs/uploads/?digest="+digest.FromBytes(blob.Body).String(), blob)
	}
	return r.PushManifest(repository, tag, image.manifest())
}

// PushManifest uploads a manifest or an index, and returns its digest.
func (r *Registry) PushManifest(repository, tag string, manifest File) string {
	answer := r.call(http.MethodPut, "/v2/"+repository+"/manifests/"+tag, manifest)
	if answer.Code != http.StatusCreated {
		r.t.Fatalf("pushing %s:%s: %s", repository, tag, answer.Body)
	}
	return answer.Header().Get("Docker-Content-Digest")
}

func (r *Registry) call(method, target string, body File) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(r.t.Context(), method, target, bytes.NewReader(body.Body))
	answer := httptest.NewRecorder()
	request.Header.Set("Content-Type", body.ContentType)
	r.inner.ServeHTTP(answer, request)
	return answer
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var page tagList
	if r.PageSize > 0 && strings.HasSuffix(request.URL.Path, "/tags/list") {
		_ = json.Unmarshal(r.call(http.MethodGet, request.URL.Path, File{}).Body.Bytes(), &page)
	}
	if len(page.Tags) == 0 {
		r.inner.ServeHTTP(w, request)
		return
	}
	page.Tags = page.Tags[slices.Index(page.Tags, request.URL.Query().Get("last"))+1:]
	if len(page.Tags) > r.PageSize {
		page.Tags = page.Tags[:r.PageSize]
		w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, request.URL.Path,
			url.QueryEscape(page.Tags[r.PageSize-1])))
	}
	_, _ = w.Write(toJSON(page))
}

// TokenAuth puts Docker's token protocol in front of a registry. Tokens come
// from /token on the same host, and are good only for the repositories that they
// were asked for. With no user, anyone who claims no name gets one.
func TokenAuth(user, password string, next http.Handler) http.Handler {
	secret := rand.Text()
	repositoryOf := regexp.MustCompile(`^/v2/(.+)/(?:manifests|blobs|tags)/[^/]+$`)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given := r.Header.Get("Authorization")
		if r.URL.Path == "/token" {
			if given != basic(user, password) && (user != "" || given != "") {
				http.Error(w, `{"errors":[{"code":"UNAUTHORIZED","message":"not `+given+`"}]}`, http.StatusUnauthorized)
				return
			}
			_, _ = w.Write(toJSON(map[string]string{"token": secret + "," + strings.Join(r.URL.Query()["scope"], ",")}))
			return
		}
		scope := repositoryOf.ReplaceAllString(r.URL.Path, "repository:$1:pull")
		if !strings.HasPrefix(given, "Bearer "+secret) || !strings.Contains(given, ","+scope) {
			scheme := "http"
			if r.TLS != nil {
				scheme = "https"
			}
			w.Header().Set("WWW-Authenticate",
				fmt.Sprintf(`Bearer realm="%s://%s/token",service="test",scope=%q`, scheme, r.Host, scope))
			http.Error(w, `{"errors":[{"code":"UNAUTHORIZED"}]}`, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
