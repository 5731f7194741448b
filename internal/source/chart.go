package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/source/web"
)

// Chart returns a packaged chart from a HelmRepository. Version may be a range,
// and the artifact's revision is the version that it came to.
func (f *Fetcher) Chart(
	ctx context.Context, repository *sourcev1.HelmRepository, secrets Secrets, name, version string,
) (*Artifact, error) {
	s := &repository.Spec
	schemes := []string{"https", "http"}
	if s.Type == sourcev1.HelmRepositoryTypeOCI {
		schemes = []string{"oci"}
	} else if strings.HasPrefix(s.URL, "oci://") {
		return nil, mistake("url", "the URL is of a registry, but the HelmRepository is not of type oci").
			withHint("add type: oci")
	}
	a, err := f.open(ctx, s.URL, spec("url"),
		references{secret: s.SecretRef, cert: s.CertSecretRef, provider: s.Provider}, secrets, schemes...)
	if err != nil {
		return nil, err
	}
	version = cmp.Or(version, "*")
	var store chartStore = helmRepository{a, s.PassCredentials}
	if s.Type == sourcev1.HelmRepositoryTypeOCI {
		if store, err = a.chartRegistry(name, s.Insecure); err != nil {
			return nil, err
		}
	}
	q := a.ask("chart", name, version)
	found, err := resolve(a, q, fmt.Sprintf("chart %s %s from %s", name, version, a), s.Interval.Duration,
		func() (release, error) {
			return store.find(name, version)
		})
	if err != nil {
		return nil, err
	}
	return f.packaged(found.Revision, found.Digest.String(), orForget(f, q, func() ([]byte, error) {
		return store.archive(found)
	})), nil
}

// A chartStore is a HelmRepository of either type.
type chartStore interface {
	// find resolves a version or range, and downloads the chart.
	find(name, version string) (release, error)
	archive(release) ([]byte, error)
}

// helmRepository is an index and archives, served over HTTP.
type helmRepository struct {
	*access
	passCredentials bool
}

func (h helmRepository) find(name, version string) (release, error) {
	entries, err := h.entries(name)
	if err != nil {
		return release{}, err
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	if !slices.Contains(versions, version) {
		if version, err = highest(versions, version, fmt.Sprintf("chart %s in %s", name, h), "version"); err != nil {
			return release{}, err
		}
	}
	var entry indexEntry
	for _, candidate := range entries {
		if candidate.Version == version {
			entry = candidate
		}
	}
	if len(entry.URLs) == 0 {
		return release{}, mistake("version", "the index of %s gives no URL for chart %s %s", h, name, version)
	}
	found := release{
		Revision: version, URL: entry.URLs[0],
		Digest: digest.Digest("sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))),
	}
	if found.Digest.Validate() == nil {
		_, err = h.archive(found)
		return found, err
	}
	// The index need not give a digest.
	data, err := h.getArchive(found.URL)
	if err != nil {
		return release{}, err
	}
	found.Digest = digest.FromBytes(data)
	_, err = h.download(h.ask("archive", found.Digest.String()), name, func() ([]byte, error) { return data, nil })
	return found, err
}

func (h helmRepository) archive(r release) ([]byte, error) {
	what := fmt.Sprintf("version %s of a chart in %s", r.Revision, h)
	return h.download(h.ask("archive", r.Digest.String()), what, func() ([]byte, error) {
		data, err := h.getArchive(r.URL)
		if err != nil {
			return nil, err
		}
		return data, verify(what, data, r.Digest)
	})
}

func (h helmRepository) getArchive(ref string) ([]byte, error) {
	u, err := url.Parse(ref)
	if err != nil {
		return nil, mistake("version", "the index of %s gives a malformed URL for the chart", h)
	}
	if !u.IsAbs() {
		u = h.url.JoinPath("/").ResolveReference(u)
		u.RawQuery = h.url.RawQuery
	}
	if u.Scheme != "https" && u.Scheme != "http" {
		return nil, mistake("url", "the index of %s puts the chart at %s, which Flux cannot download from a "+
			"HelmRepository of this type", h, web.Public(u)).
			withHint("if that is a registry, use it as the URL, with type: oci")
	}
	response, err := h.get(u, http.Header{})
	if denied(err) && h.known && !h.passCredentials && !web.SameOrigin(h.url, u) {
		return nil, mistake("secretRef", "%w", err).withHint("the chart is on another host than the index; if that " +
			"host may have the credentials, set passCredentials: true")
	}
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// get sends the repository's credentials to its own host, and to another only
// with spec.passCredentials. The machine's go to no other.
func (h helmRepository) get(u *url.URL, header http.Header) (*web.Response, error) {
	own, home := web.SameOrigin(h.url, u), h.url.Host
	if own || h.passCredentials {
		header.Set("Authorization", h.login.authorization())
		home = u.Host
	}
	client, err := h.fetcher.pool.Client(h.route, h.url, home)
	if err != nil {
		return nil, err
	}
	response, err := web.Get(h.ctx, client, u, header)
	if own && (denied(err) || web.Status(err) == http.StatusNotFound) {
		if machine := h.helmLogin().authorization(); machine != "" {
			header.Set("Authorization", machine)
			return web.Get(h.ctx, client, u, header)
		}
	}
	return response, err
}

// chartRegistry is one chart's repository in a HelmRepository of type oci.
type chartRegistry struct{ *registry }

func (a *access) chartRegistry(name string, insecure bool) (chartRegistry, error) {
	chart := *a
	chart.url = a.url.JoinPath(name)
	chart.url.Path = "/" + strings.TrimPrefix(chart.url.Path, "/")
	r, err := chart.registry()
	if err == nil && insecure {
		r.schemes = []string{"http"}
	}
	return chartRegistry{r}, err
}

func (c chartRegistry) find(name, version string) (release, error) {
	if parseVersion(version) == nil {
		tags, err := c.tags()
		if web.Status(err) == http.StatusNotFound {
			return release{}, mistake("chart", "there is no chart %s at %s", name, c)
		}
		if err != nil {
			return release{}, err
		}
		var versions []string
		for _, tag := range tags {
			// Helm lists only strict versions, so a range never selects v1.2.3.
			if parsed, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
				versions = append(versions, parsed.Original())
			}
		}
		if version, err = highest(versions, version, c.String(), "version"); err != nil {
			return release{}, err
		}
	}
	m, err := c.named(strings.ReplaceAll(version, "+", "_"), "version")
	if err != nil {
		return release{}, err
	}
	for _, layer := range m.layers {
		if layer.MediaType == chartLayer || layer.MediaType == "application/tar+gzip" {
			_, err := c.blob(layer.Digest)
			return release{Revision: version, Digest: layer.Digest}, err
		}
	}
	return release{}, mistake("chart", "%s %s is not a Helm chart", c, version)
}

func (c chartRegistry) archive(r release) ([]byte, error) { return c.blob(r.Digest) }
