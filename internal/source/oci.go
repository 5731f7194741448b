package source

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/internal/tree"
)

const chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

// A release is what a reference to an archive resolved to.
type release struct {
	Revision string
	Digest   digest.Digest // of the archive
	URL      string        // as a Helm index gives it
	Listed   digest.Digest // the digest that the index gives, if that is another
	Borrowed bool          // it took the machine's login
}

// OCI returns the artifact of an OCIRepository. Signatures are not verified.
func (f *Fetcher) OCI(ctx context.Context, repository *sourcev1.OCIRepository, cluster Cluster) (*Artifact, error) {
	s := &repository.Spec
	a, err := f.open(ctx, target{
		address: s.URL, field: spec("url"), schemes: []string{"oci"},
		secret: s.SecretRef, cert: s.CertSecretRef, proxy: s.ProxySecretRef, cloudIdentity: isCloud(s.Provider),
	}, cluster)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(a.url.Path, ":@") {
		return nil, mistake("url", "%s holds a tag or digest",
			a).withHint("remove it from the URL, and set spec.ref.tag or spec.ref.digest")
	}
	a.route.SkipVerify = s.Insecure && s.CertSecretRef == nil
	r, err := a.registry()
	if err != nil {
		return nil, err
	}
	if err := r.usePullSecrets(cluster, s.ServiceAccountName); err != nil {
		return nil, err
	}
	if s.Insecure || isLocal(a.url.Hostname()) {
		r.alsoUsePlainHTTP()
	}

	ref := *cmp.Or(s.Reference, &sourcev1.OCIRepositoryRef{})
	var interval time.Duration
	if ref.Digest != "" {
		interval = forever
	} else if s.Interval != nil {
		interval = s.Interval.Duration
	}
	mediaType := repository.GetLayerMediaType()
	q := a.askAbout("oci", ref.Digest, ref.SemVer, ref.SemverFilter, ref.Tag, mediaType)
	what := a.String() + " " + cmp.Or(ref.Digest, ref.SemVer, ref.Tag, "latest")
	found, err := resolve(a, q, what, interval, func() (release, error) {
		found, err := r.release(ref, mediaType)
		if denied(err) && a.known && a.isAnonymous() {
			return found, mistake("secretRef", "%w, and the Secret has no login for it", err).
				withHint("use a Secret of type " + dockerConfigType + ", with an entry for " +
					a.url.Host)
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}

	artifact := f.layerArtifact(repository, found,
		orForget(f, q, func() ([]byte, error) { return r.blob(found.Digest) }))
	artifact.Caveats = a.caveats(found.Borrowed)
	return artifact, nil
}

// layerArtifact copies or extracts a layer.
func (f *Fetcher) layerArtifact(
	repository *sourcev1.OCIRepository, found release, load func() ([]byte, error),
) *Artifact {
	if repository.GetLayerOperation() == sourcev1.OCILayerCopy {
		return f.packaged(found.Revision, found.Digest.String(), load)
	}
	ignore := repository.Spec.Ignore
	content := cache.KeyOf("layer", found.Digest.String(), text(ignore))
	return f.artifact(found.Revision, content, func() (tree.Tree, error) {
		files, err := f.unpack(load)
		if err != nil {
			return nil, err
		}
		return Filter(files, ignore)
	})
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
	revision := m.Digest.String()
	if ref.Digest == "" {
		revision = name + "@" + revision
	}
	var types []string
	for _, layer := range m.Layers {
		if mediaType == "" || layer.MediaType == mediaType {
			_, err := r.blob(layer.Digest)
			return release{Revision: revision, Digest: layer.Digest, Borrowed: r.borrowed(name)}, err
		}
		types = append(types, layer.MediaType)
	}
	if len(types) == 0 {
		return release{}, mistake(field, "%s %s has no layers", r, name)
	}
	return release{}, mistake("layerSelector.mediaType", "%s %s has no layer of type %s", r, name, mediaType).
		withHint("use a media type that it has: " + near.List(types))
}

// named returns the manifest of the tag or digest that a field gives.
func (r *registry) named(name, field string) (manifest, error) {
	isDigest := field == "ref.digest"
	if isDigest || r.reference(name).ValidateReferenceAsTag() == nil {
		if m, err := r.manifest(name); web.Status(err) != http.StatusNotFound {
			return m, err
		}
	}
	tags, err := r.tags()
	switch unlisted := web.Status(err) == http.StatusNotFound; {
	case unlisted && r.hidden: // The registry may only be hiding it from us.
		return manifest{}, err
	case isDigest:
		return manifest{}, mistake(field, "%s has no digest %s", r, name).
			withHint("use the digest that the registry now gives for the tag, or remove the digest to follow the tag")
	case unlisted:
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
