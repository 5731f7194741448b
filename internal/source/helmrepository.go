package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/klauspost/compress/gzip"
	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
)

// helmRepository is an index and archives, served over HTTP.
type helmRepository struct {
	*access
	passCredentials bool
	limits          HelmLimits
}

// Index checks that a HelmRepository serves an index which Flux can read.
func (f *Fetcher) Index(ctx context.Context, repository *sourcev1.HelmRepository, cluster Cluster) ([]Caveat, error) {
	s := &repository.Spec
	h, err := f.openHelmRepository(ctx, s, cluster)
	if err != nil {
		return nil, err
	}
	q := h.askAbout("readable", fmt.Sprint(h.limits))
	borrowed, err := resolve(h.access, q, "the index of "+h.String(), s.Interval.Duration, func() (bool, error) {
		_, borrowed, err := h.index()
		return borrowed, err
	})
	return h.caveats(borrowed), err
}

func (h helmRepository) find(name, version string) (release, []byte, error) {
	listed, err := h.listing(name)
	if err != nil {
		return release{}, nil, err
	}
	entry, err := h.selectEntry(listed.entries, name, version)
	if err != nil {
		return release{}, nil, err
	}
	found := release{
		Revision: entry.Version, URL: entry.URLs[0], Borrowed: listed.borrowed,
		Digest: digest.Digest("sha256:" + strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))),
	}
	if archive, kept := h.fetcher.options.Cache.Get(cache.Downloads, h.askArchive(found).key); kept {
		return found, archive, nil
	}
	// Two ranges may come to one version, and must see the same archive.
	again, err := h.fetcher.resolutions.Do(h.ask("find", found.URL, found.Revision, entry.Digest), func() (any, error) {
		return h.downloadNew(name, found)
	})
	if err != nil {
		return found, nil, err
	}
	found = again.(release)
	archive, err := h.archive(found)
	return found, archive, err
}

// downloadNew puts a chart into the cache, and returns its release with the digest
// that it really has. Flux does not look at the one in the index, which may be missing
// or out of date.
func (h helmRepository) downloadNew(name string, found release) (release, error) {
	archive, borrowed, err := h.getArchive(found.URL)
	if err != nil {
		return found, err
	}
	listed := found.Digest
	found.Digest, found.Borrowed = digest.FromBytes(archive), found.Borrowed || borrowed
	if listed.Validate() == nil && listed != found.Digest {
		if h.isDamaged(archive) {
			return found, verify(fmt.Sprintf("chart %s %s in %s", name, found.Revision, h), archive, listed)
		}
		found.Listed = listed
	}
	_, err = h.download(h.askArchive(found), name, func() ([]byte, error) { return archive, nil })
	return found, err
}

// isDamaged tells a download that went wrong from a chart that was published again.
func (h helmRepository) isDamaged(archive []byte) bool {
	content, err := gzip.NewReader(bytes.NewReader(archive))
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(content, h.fetcher.options.Limits.ArchiveSize))
	}
	return err != nil
}

// selectEntry takes the first entry of exactly a version, or else the highest in the
// range and, among equals, the newest.
func (h helmRepository) selectEntry(entries []indexEntry, name, version string) (indexEntry, error) {
	chosen := slices.IndexFunc(entries, func(entry indexEntry) bool { return entry.Version == version })
	if chosen < 0 {
		entries = slices.Clone(entries)
		slices.Reverse(entries)
		slices.SortStableFunc(entries, func(a, b indexEntry) int { return a.Created.Compare(b.Created) })
		versions := make([]string, len(entries))
		for i, entry := range entries {
			versions[i] = entry.Version
		}
		best, err := highest(versions, version, fmt.Sprintf("chart %s in %s", name, h), "version")
		if err != nil {
			return indexEntry{}, err
		}
		for i := range versions {
			if versions[i] == best {
				chosen = i
			}
		}
	}
	entry := entries[chosen]
	if len(entry.URLs) == 0 {
		return entry, mistake("version", "the index of %s gives no URL for chart %s %s", h, name, entry.Version)
	}
	return entry, nil
}

// askArchive keeps apart what took the machine's login, so that finding an archive
// in the cache says how it was got.
func (h helmRepository) askArchive(r release) question {
	return h.ask("archive", r.Digest.String(), strconv.FormatBool(r.Borrowed))
}

func (h helmRepository) archive(r release) ([]byte, error) {
	what := fmt.Sprintf("version %s of a chart in %s", r.Revision, h)
	return h.download(h.askArchive(r), what, func() ([]byte, error) {
		data, _, err := h.getArchive(r.URL)
		if err != nil {
			return nil, err
		}
		return data, verify(what, data, r.Digest)
	})
}

func (h helmRepository) getArchive(ref string) (archive []byte, borrowed bool, err error) {
	address := h.fetcher.rewrite(ref)
	h.passCredentials = h.passCredentials && address == ref
	u, err := url.Parse(address)
	if err != nil {
		return nil, false, mistake("version", "the index of %s gives a malformed URL for the chart", h)
	}
	if !u.IsAbs() {
		u = h.url.JoinPath("/").ResolveReference(u)
		u.RawQuery = h.url.RawQuery
	}
	if !slices.Contains(httpSchemes, u.Scheme) {
		return nil, false, mistake("url", "the index of %s puts the chart at %s, which Flux cannot download from a "+
			"HelmRepository of this type", h, web.Public(u)).
			withHint("if that is a registry, use it as the URL, with type: oci")
	}
	// Naming the encoding keeps net/http from unzipping an archive that is labelled as zipped.
	response, borrowed, err := h.get(u, http.Header{"Accept-Encoding": {"identity"}})
	if denied(err) && h.known && !h.passCredentials && !web.SameOrigin(h.url, u) {
		return nil, false, mistake("secretRef", "%w", err).withHint("the chart is on another host than the index; " +
			"if that host may have the credentials, set passCredentials: true")
	}
	if err != nil {
		return nil, false, err
	}
	return response.Body, borrowed, nil
}

// get sends the repository's credentials to its own host, and to another only
// with spec.passCredentials. The machine's go to no other; borrowed says that they were needed.
func (h helmRepository) get(u *url.URL, header http.Header) (_ *web.Response, borrowed bool, err error) {
	own, home := web.SameOrigin(h.url, u), h.url.Host
	if own || h.passCredentials {
		header.Set("Authorization", h.login.authorization())
		home = u.Host
	}
	client, err := h.fetcher.pool.Client(h.route, h.url, home)
	if err != nil {
		return nil, false, err
	}
	response, err := web.Get(h.ctx, client, u, header)
	refusal, _ := errors.AsType[*web.StatusError](err)
	if !denied(err) && web.Status(err) != http.StatusNotFound {
		return response, false, err
	}
	if header.Get("Authorization") != "" && onlyFluxFollows(u, refusal.From) {
		return nil, false, h.unreachable(
			fmt.Errorf("%w, after a redirect to %s, where Preflux does not send the login", err, refusal.From.Host),
			"Flux does send it there; use that host and port in the URL")
	}
	if machine := h.helmLogin().authorization(); own && machine != "" {
		header.Set("Authorization", machine)
		response, err = web.Get(h.ctx, client, u, header)
		return response, true, err
	}
	return nil, false, err
}

// onlyFluxFollows reports whether a login is kept over a redirect by net/http, but not
// by us: it goes to another port or scheme, or to a subdomain.
func onlyFluxFollows(from, to *url.URL) bool {
	return !web.KeepsLogin(from, to) &&
		strings.HasSuffix("."+strings.ToLower(to.Hostname()), "."+strings.ToLower(from.Hostname()))
}
