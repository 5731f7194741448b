package source

import (
	"context"
	_ "crypto/sha512" // A digest may name it.
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
)

const dockerHub = "registry-1.docker.io"

// A registry is one repository in an OCI registry, read with oras-go.
type registry struct {
	*access
	host, repository string
	schemes          []string // in the order to try them
}

// registry returns the repository at the access's URL.
func (a *access) registry() (*registry, error) {
	r := &registry{access: a, host: a.url.Host, repository: strings.Trim(a.url.Path, "/"), schemes: []string{"https"}}
	if r.host == "docker.io" || r.host == "index.docker.io" {
		r.host = dockerHub
		if !strings.Contains(r.repository, "/") {
			r.repository = "library/" + r.repository
		}
	}
	if r.reference("").ValidateRepository() != nil {
		return nil, mistake("url", "%s does not name a repository, which has only lower-case letters and digits, "+
			"with . _ - or / between them", a)
	}
	return r, nil
}

// alsoUsePlainHTTP takes whichever scheme answers, as Flux does. A plain server may wait
// for ever on a TLS greeting, so on a port that could be either, HTTP goes first.
func (r *registry) alsoUsePlainHTTP() {
	r.schemes = []string{"https", "http"}
	if r.url.Port() != "" {
		slices.Reverse(r.schemes)
	}
}

func (r *registry) reference(tag string) orasregistry.Reference {
	return orasregistry.Reference{Registry: r.host, Repository: r.repository, Reference: tag}
}

// tags lists the repository's tags.
func (r *registry) tags() ([]string, error) {
	tags, err := r.fetcher.resolutions.Do(r.ask("tags"), func() (any, error) {
		var all []string
		err := r.call(func(repository *remote.Repository) error {
			all = nil
			return repository.Tags(web.Listing(r.ctx), "", func(page []string) error {
				all = append(all, page...)
				return nil
			})
		})
		return all, err
	})
	names, _ := tags.([]string)
	return names, err
}

// head returns the digest of a tag's or digest's manifest. Registries with a quota
// do not count this as a pull.
func (r *registry) head(ref string) (found digest.Digest, err error) {
	err = r.call(func(repository *remote.Repository) error {
		described, err := repository.Resolve(r.ctx, ref)
		found = described.Digest
		return err
	})
	return found, err
}

// A manifest is what a tag or digest stands for.
type manifest struct {
	Digest digest.Digest
	Layers []layer
}

type layer struct {
	MediaType string
	Digest    digest.Digest
}

// manifest returns the manifest of a tag or digest. One that the cache has is not
// pulled again unless it has moved.
func (r *registry) manifest(ref string) (manifest, error) {
	q, store := r.ask("manifest", ref), r.fetcher.options.Cache
	found, err := r.fetcher.resolutions.Do(q, func() (any, error) {
		var kept manifest
		if data, found := store.Get(cache.Downloads, q.key); found && cache.Decode(data, &kept) == nil {
			// Like Flux, pull if HEAD fails, as not every registry answers it.
			current, err := r.head(ref)
			if current == kept.Digest || isLimit(err) || web.Status(err) == http.StatusTooManyRequests {
				return kept, err
			}
		}
		pulled, err := r.pullManifest(ref)
		if err == nil {
			store.Put(cache.Downloads, q.key, cache.Encode(pulled))
		}
		return pulled, err
	})
	m, _ := found.(manifest)
	return m, err
}

// pullManifest takes from an index the entry for linux/amd64, as Flux does.
func (r *registry) pullManifest(ref string) (manifest, error) {
	const deepestIndex = 4
	var m manifest
	for depth := 0; depth < deepestIndex && ref != ""; depth++ {
		data, sum, err := r.pull((*remote.Repository).FetchReference, ref, "the manifest of "+r.String())
		if err != nil {
			return manifest{}, err
		}
		var body struct {
			Layers    []layer
			Manifests []ocispec.Descriptor
		}
		if err := json.Unmarshal(data, &body); err != nil {
			return manifest{}, fmt.Errorf("%s: the manifest is not valid: %w", r, err)
		}
		if depth == 0 {
			m.Digest = sum
		}
		m.Layers, ref = body.Layers, defaultEntry(body.Manifests)
	}
	return m, nil
}

func defaultEntry(index []ocispec.Descriptor) string {
	for _, entry := range index {
		if p := entry.Platform; entry.Digest.Validate() == nil &&
			(p == nil || p.OS == "linux" && p.Architecture == "amd64") {
			return entry.Digest.String()
		}
	}
	return ""
}

// blob returns a layer.
func (r *registry) blob(layer digest.Digest) ([]byte, error) {
	what := "the layer of " + r.String()
	if layer.Validate() != nil {
		return nil, &Error{Err: verify(what, nil, layer)}
	}
	return r.download(r.ask("blob", layer.String()), what, func() ([]byte, error) {
		data, _, err := r.pull(fetchBlob, layer.String(), what)
		return data, err
	})
}

// A fetch opens a manifest or a blob.
type fetch func(*remote.Repository, context.Context, string) (ocispec.Descriptor, io.ReadCloser, error)

func fetchBlob(from *remote.Repository, ctx context.Context, ref string) (ocispec.Descriptor, io.ReadCloser, error) {
	return from.Blobs().FetchReference(ctx, ref)
}

// pull downloads a manifest or a blob, and checks it against its digest.
func (r *registry) pull(open fetch, ref, what string) (data []byte, sum digest.Digest, err error) {
	err = r.call(func(repository *remote.Repository) error {
		described, content, err := open(repository, r.ctx, ref)
		if err != nil {
			return err
		}
		defer content.Close()
		data, sum = make([]byte, described.Size), described.Digest // The transport has the body, so the size is true.
		_, err = io.ReadFull(content, data)
		return err
	})
	if err == nil {
		err = verify(what, data, sum)
	}
	return data, sum, err
}
