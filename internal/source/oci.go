package source

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/internal/tree"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// A release is what a reference to an archive resolved to.
type release struct {
	Revision string
	Digest   digest.Digest // of the archive
	URL      string        // as a Helm index gives it
}

// OCI returns the artifact of an OCIRepository. Signatures are not verified.
func (f *Fetcher) OCI(ctx context.Context, repository *sourcev1.OCIRepository, secrets Secrets) (*Artifact, error) {
	s := &repository.Spec
	a, err := f.open(ctx, s.URL, spec("url"),
		references{s.SecretRef, s.CertSecretRef, s.ProxySecretRef, s.Provider, s.ServiceAccountName}, secrets, "oci")
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(a.url.Path, ":@") {
		return nil, mistake("url", "%s holds a tag or digest", a).withHint("move it to spec.ref")
	}
	a.route.SkipVerify = s.Insecure && s.CertSecretRef == nil
	r, err := a.registry()
	if err != nil {
		return nil, err
	}
	if s.Insecure || isLocal(a.url.Hostname()) {
		// Flux takes whichever answers. A plain server may wait for ever on a
		// TLS greeting, so on a port that could be either, HTTP goes first.
		r.schemes = []string{"https", "http"}
		if a.url.Port() != "" {
			slices.Reverse(r.schemes)
		}
	}

	ref := *cmp.Or(s.Reference, &sourcev1.OCIRepositoryRef{})
	var interval time.Duration
	if ref.Digest != "" {
		interval = forever
	} else if s.Interval != nil {
		interval = s.Interval.Duration
	}
	mediaType := repository.GetLayerMediaType()
	q := a.ask("oci", ref.Digest, ref.SemVer, ref.SemverFilter, ref.Tag, mediaType)
	what := a.String() + " " + cmp.Or(ref.Digest, ref.SemVer, ref.Tag, "latest")
	found, err := resolve(a, q, what, interval, func() (release, error) { return r.release(ref, mediaType) })
	if err != nil {
		return nil, err
	}

	load := orForget(f, q, func() ([]byte, error) { return r.blob(found.Digest) })
	if repository.GetLayerOperation() == sourcev1.OCILayerCopy {
		return f.packaged(found.Revision, found.Digest.String(), load), nil
	}
	content := cache.KeyOf("layer", found.Digest.String(), text(s.Ignore))
	return f.artifact(found.Revision, content, func() (tree.Tree, error) {
		files, err := f.unpack(load)
		if err != nil {
			return nil, err
		}
		return Filter(files, s.Ignore)
	}), nil
}

func text(optional *string) string { return *cmp.Or(optional, new(string)) }

// release resolves a reference and downloads the layer that Flux would select.
func (r *registry) release(ref sourcev1.OCIRepositoryRef, mediaType string) (release, error) {
	name, field := cmp.Or(ref.Tag, "latest"), "ref.tag"
	switch {
	case ref.Digest != "":
		name, field = ref.Digest, "ref.digest"
		if digest.Digest(name).Validate() != nil {
			return release{}, mistake(field, "%q is not a digest, such as sha256: and 64 hexadecimal digits", name)
		}
	case ref.SemVer != "":
		var err error
		if name, err = r.highestTag(ref, mediaType); err != nil {
			return release{}, err
		}
		field = "ref.semver"
	}
	m, err := r.named(name, field)
	if err != nil {
		return release{}, err
	}
	revision := m.digest.String()
	if ref.Digest == "" {
		revision = name + "@" + revision
	}
	var types []string
	for _, layer := range m.layers {
		if mediaType == "" || layer.MediaType == mediaType {
			_, err := r.blob(layer.Digest)
			return release{Revision: revision, Digest: layer.Digest}, err
		}
		types = append(types, layer.MediaType)
	}
	if len(types) == 0 {
		return release{}, mistake(field, "%s %s has no layers", r, name)
	}
	return release{}, mistake("layerSelector.mediaType", "%s %s has no layer of type %s", r, name, mediaType).
		withHint("it has " + strings.Join(slices.Compact(types), ", "))
}

// named returns the manifest of the tag or digest that a field gives.
func (r *registry) named(name, field string) (manifest, error) {
	const tagCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	isDigest := field == "ref.digest"
	if isDigest || strings.Trim(name, tagCharacters) == "" && name[0] != '.' {
		if m, err := r.manifest(name); web.Status(err) != http.StatusNotFound {
			return m, err
		}
	}
	if isDigest {
		return manifest{}, mistake(field, "%s has no digest %s", r, name)
	}
	tags, err := r.tags()
	if web.Status(err) == http.StatusNotFound {
		return manifest{}, mistake("url", "%s has no tag %s, nor any other", r, name)
	}
	return manifest{}, mistake(field, "%s has no tag %s", r, name).withHint(nearest("tag", name, tags))
}

func (r *registry) highestTag(ref sourcev1.OCIRepositoryRef, mediaType string) (string, error) {
	filter, err := regexp.Compile(ref.SemverFilter)
	if err != nil {
		return "", mistake("ref.semverFilter", "%w", err)
	}
	tags, err := r.tags()
	if err != nil {
		return "", err
	}
	var versions []string
	for _, tag := range tags {
		if !filter.MatchString(tag) {
			continue
		}
		if mediaType == chartLayer { // A tag cannot hold a plus, so Helm writes an underscore.
			tag = strings.ReplaceAll(tag, "_", "+")
		}
		versions = append(versions, tag)
	}
	version, err := highest(versions, ref.SemVer, r.String(), "ref.semver")
	return strings.ReplaceAll(version, "+", "_"), err
}
