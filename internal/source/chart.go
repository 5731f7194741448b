package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/Masterminds/semver/v3"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// Chart returns a packaged chart from a HelmRepository. Version may be a range,
// and the artifact's revision is the version that it came to.
func (f *Fetcher) Chart(
	ctx context.Context, repository *sourcev1.HelmRepository, cluster Cluster, name, version string,
) (*Artifact, error) {
	s := &repository.Spec
	h, err := f.openHelmRepository(ctx, s, cluster)
	if err != nil {
		return nil, err
	}
	version = cmp.Or(version, "*")
	var store chartStore = h
	if s.Type == sourcev1.HelmRepositoryTypeOCI {
		if store, err = h.chartRegistry(name, s.Insecure); err != nil {
			return nil, err
		}
	}
	q := h.askAbout("chart", name, version, fmt.Sprint(h.limits))
	what := fmt.Sprintf("chart %s %s from %s", name, version, h)
	found, err := resolve(h.access, q, what, s.Interval.Duration, func() (release, error) {
		found, archive, err := store.find(name, version)
		if isTooLarge(err) && found.Revision != "" && h.limits.Chart <= f.options.Limits.ArchiveSize {
			return found, chartTooLarge(name+" "+found.Revision, h.limits)
		}
		if err != nil {
			return found, err
		}
		return found, CheckChartSize(name+" "+found.Revision, archive, h.limits, f.options.Limits)
	})
	if err != nil {
		return nil, err
	}
	artifact := f.packaged(found.Revision, found.Digest.String(), orForget(f, q, func() ([]byte, error) {
		return store.archive(found)
	}))
	artifact.Caveats = h.caveats(found.Borrowed)
	if found.Listed != "" {
		artifact.Caveats = append(artifact.Caveats, Caveat{
			Kind: Suspect, Field: spec("version"),
			Message: fmt.Sprintf("chart %s %s has the digest %s, but the index of %s gives %s; "+
				"Flux uses it all the same", name, found.Revision, found.Digest, h, found.Listed),
			Hint: "the archive has changed since the index was made; ask the repository's owner whether that was meant",
		})
	}
	return artifact, nil
}

// A chartStore is a HelmRepository of either type.
type chartStore interface {
	// find resolves a version or range, and downloads the chart. If only the download
	// fails, the release has its revision.
	find(name, version string) (release, []byte, error)
	archive(release) ([]byte, error)
}

// openHelmRepository reads the credentials as GetClientOpts in source-controller does.
func (f *Fetcher) openHelmRepository(
	ctx context.Context, s *sourcev1.HelmRepositorySpec, cluster Cluster,
) (helmRepository, error) {
	isOCI := s.Type == sourcev1.HelmRepositoryTypeOCI
	t := target{
		address: s.URL, field: spec("url"), schemes: httpSchemes,
		secret: s.SecretRef, cert: s.CertSecretRef, certInSecret: true, cloudIdentity: isOCI && isCloud(s.Provider),
	}
	if isOCI {
		t.schemes = []string{"oci"}
	} else if strings.HasPrefix(s.URL, "oci://") {
		return helmRepository{}, mistake("url", "the URL is of a registry, but the HelmRepository is not of type oci").
			withHint("add type: oci")
	}
	a, err := f.open(ctx, t, cluster)
	h := helmRepository{access: a, passCredentials: s.PassCredentials, limits: cluster.Helm.orDefault()}
	if err != nil || !a.known {
		return h, err
	}

	given := login{user: a.secret.value("username"), password: a.secret.value("password")}
	if isOCI && a.secret.is(dockerConfigType, dockerConfigKey) {
		auths, err := a.secret.dockerAuths()
		if err != nil {
			return h, mistake("secretRef", "%w", err)
		}
		entry, found := auths.forHost(a.url.Host)
		if !found {
			return h, mistake("secretRef", "the Docker configuration in Secret %s has no entry for %s",
				s.SecretRef.Name,
				a.url.Host).withHint("add an entry for exactly that host, even if the registry is public")
		}
		given = login{user: entry.user, password: entry.password}
	}
	isHalf := (given.user == "") != (given.password == "")
	if a.secret.has("username") != a.secret.has("password") || isOCI && isHalf {
		return h, mistake("secretRef", "Secret %s needs both a username and a password, or neither", s.SecretRef.Name)
	}
	if isOCI || !isHalf && given != (login{}) { // Helm sends no login with an empty half.
		a.login = given
	}
	return h, nil
}

// CheckChartSize refuses a packaged chart that is past source-controller's limits.
func CheckChartSize(name string, archive []byte, flags HelmLimits, own limit.Limits) error {
	flags = flags.orDefault()
	if int64(len(archive)) > flags.Chart {
		return chartTooLarge(name, flags)
	}
	// This limit binds only the two files below. Nobody writes one of 5 MiB, so the
	// archive is unpacked for them only if the flag is lowered.
	if flags.ChartFile >= defaultChartFileLimit {
		return nil
	}
	unpacking := limit.Unpacking{What: "the chart", Limits: own}
	for entry, err := range unpacking.Entries(archive) {
		if err != nil {
			return nil //nolint:nilerr // Loading the chart reports it.
		}
		_, file, _ := strings.Cut(path.Clean(entry.Name), "/")
		if (file == "Chart.yaml" || file == "requirements.yaml") && entry.Size > flags.ChartFile {
			return tooLargeForFlux("chart", file+" of chart "+name, flags.ChartFile, "helm-chart-file-max-size")
		}
	}
	return nil
}

func chartTooLarge(name string, flags HelmLimits) error {
	return tooLargeForFlux("chart", "chart "+name, flags.Chart, "helm-chart-max-size")
}

func tooLargeForFlux(field, what string, most int64, flag string) error {
	return mistake(field, "%s is larger than the %s that source-controller accepts", what, limit.Bytes(most)).
		withHint("set a higher --" + flag +
			" on source-controller; if its Deployment is not in the repository, pass it with --supply")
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

func (c chartRegistry) find(name, version string) (release, []byte, error) {
	var err error
	if parseVersion(version) == nil {
		if version, err = c.highestVersion(name, version); err != nil {
			return release{}, nil, err
		}
	}
	tag := strings.ReplaceAll(version, "+", "_")
	m, err := c.named(tag, "version")
	if err != nil {
		return release{}, nil, err
	}
	for _, layer := range m.Layers {
		if layer.MediaType == chartLayer || layer.MediaType == "application/tar+gzip" {
			archive, err := c.blob(layer.Digest)
			return release{Revision: version, Digest: layer.Digest, Borrowed: c.borrowed(tag)}, archive, err
		}
	}
	return release{}, nil, mistake("chart", "%s %s is not a Helm chart", c, version)
}

func (c chartRegistry) highestVersion(name, within string) (string, error) {
	tags, err := c.tags()
	if web.Status(err) == http.StatusNotFound && !c.hidden {
		return "", mistake("chart", "there is no chart %s at %s", name, c)
	}
	if err != nil {
		return "", err
	}
	var versions []string
	for _, tag := range tags {
		// Helm lists only strict versions, so a range never selects v1.2.3.
		if parsed, err := semver.StrictNewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil {
			versions = append(versions, parsed.Original())
		}
	}
	return highest(versions, within, c.String(), "version")
}

func (c chartRegistry) archive(r release) ([]byte, error) { return c.blob(r.Digest) }
