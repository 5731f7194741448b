package helm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// This file does what source-controller does when it builds a HelmChart, and
// what helm-controller then does to the version. See internal/helm/chart in
// fluxcd/source-controller.

// withDependencies returns the chart that c points to, with the dependencies
// that Flux adds to a directory.
func (r *Renderer) withDependencies(c Chart) (*loaded, error) {
	base, err := r.open(c)
	if err != nil || base.dir == "" || c.Path == "" {
		return base, err
	}
	wanted := base.chart.Metadata.Dependencies
	if base.chart.Lock != nil {
		wanted = base.chart.Lock.Dependencies
	}
	// Flux compares only the numbers.
	if len(wanted) == len(base.subcharts) {
		return base, nil
	}
	whole := *base
	whole.subcharts = slices.Clone(base.subcharts)
	for _, dependency := range wanted {
		if dependency == nil {
			continue
		}
		name := cmp.Or(dependency.Alias, dependency.Name)
		if slices.ContainsFunc(whole.subcharts, func(sub *loaded) bool { return sub.chart.Name() == name }) {
			continue
		}
		sub, err := r.openDependency(c, base, dependency)
		if err != nil {
			return nil, err
		}
		if dependency.Alias != "" {
			sub = new(*sub)
			sub.chart = new(*sub.chart)
			sub.chart.Metadata = new(*sub.chart.Metadata)
			sub.chart.Metadata.Name = dependency.Alias
		}
		whole.subcharts = append(whole.subcharts, sub)
		whole.size = whole.size + sub.size
	}
	return &whole, nil
}

func (r *Renderer) openDependency(c Chart, parent *loaded, dependency *chartv2.Dependency) (*loaded, error) {
	refuse := func(format string, args ...any) (*loaded, error) {
		return nil, parent.errorIn(Load, "Chart.yaml", 0, "dependency %s of chart %s: %s", dependency.Name,
			parent.chart.Name(), fmt.Sprintf(format, args...))
	}
	repository := dependency.Repository
	scheme, _, _ := strings.Cut(repository, "://")
	switch scheme {
	case "http", "https", "oci":
		if c.Dependency == nil {
			return refuse("it is not in charts/, and cannot be fetched")
		}
		digest, data, err := c.Dependency(repository, dependency.Name, dependency.Version)
		if err != nil {
			return nil, passedThrough{fmt.Errorf("dependency %s: %w", dependency.Name, err)}
		}
		return r.openArchive(digest, func() ([]byte, error) { return data, nil })
	case "", "file":
	default:
		return refuse("Flux needs the repository's URL, not %q", repository)
	}
	name := tree.Clean(path.Join(parent.dir, "charts", dependency.Name))
	if repository != "" {
		location, err := url.Parse(repository)
		if err != nil {
			return refuse("%v", err)
		}
		name = tree.Clean(path.Join(parent.dir, location.Host, location.Path))
	}
	if tree.KindOf(c.Tree, name) == tree.Missing {
		return refuse("there is no chart at %s in the source", name)
	}
	constraint, err := semver.NewConstraint(dependency.Version)
	if err != nil {
		return refuse("%q is not a version or a range", dependency.Version)
	}
	sub, err := r.openPath(c, name, true)
	if err != nil {
		return nil, err
	}
	if version, err := semver.NewVersion(sub.chart.Metadata.Version); err != nil || !constraint.Check(version) {
		return refuse("%s has version %s, not %s", name, sub.chart.Metadata.Version, dependency.Version)
	}
	return sub, nil
}

// valuesFiles returns the files that replace the chart's values.yaml.
func (c Chart) valuesFiles() []string {
	if len(c.ValuesFiles) == 1 && path.Clean(c.ValuesFiles[0]) == "values.yaml" {
		return nil
	}
	return c.ValuesFiles
}

// mergeValuesFiles returns the default values that the chart is given.
func mergeValuesFiles(c Chart, l *loaded, own map[string]any) (map[string]any, error) {
	if len(c.valuesFiles()) == 0 {
		return own, nil
	}
	merged := map[string]any{}
	for i, name := range c.ValuesFiles {
		field := chartField("valuesFiles").Index(i)
		if !c.ValuesFromRoot && path.Clean(name) == "values.yaml" {
			merged = loader.MergeMaps(merged, own)
			continue
		}
		data, found, err := readValuesFile(c, l, name)
		switch {
		case err != nil:
			return nil, err
		case !found && c.IgnoreMissingValuesFiles:
			continue
		case !found && c.ValuesFromRoot:
			return nil, &Error{
				Message: fmt.Sprintf("there is no values file %s in the source", name), Field: field,
				Hint: "write the path from the root of the source, not from the chart's directory",
			}
		case !found:
			return nil, &Error{
				Message: fmt.Sprintf("there is no values file %s in the chart", name), Field: field,
				Hint: "write the path from the root of the chart, or set ignoreMissingValuesFiles: true",
			}
		}
		values := map[string]any{}
		if err := yaml.Unmarshal(data, &values); err != nil {
			failure := &Error{Message: fmt.Sprintf("values file %s: %s", name, oneLine(err.Error())), Field: field}
			failure.File = tree.Clean(name)
			failure.Line = yamlLine(err)
			failure.InTree = c.ValuesFromRoot
			return nil, failure
		}
		merged = loader.MergeMaps(merged, values)
	}
	if !l.hasValues {
		return nil, &Error{
			Message: "Flux can apply valuesFiles only to a chart that has a values.yaml",
			Hint:    "add a values.yaml to the chart; it may be empty", Field: chartField("valuesFiles"),
		}
	}
	return merged, nil
}

func readValuesFile(c Chart, l *loaded, name string) (data []byte, found bool, err error) {
	if c.ValuesFromRoot {
		name = tree.Clean(name)
		if tree.KindOf(c.Tree, name) != tree.File {
			return nil, false, nil
		}
		data, err = c.Tree.ReadFile(name)
		return data, true, err
	}
	i := slices.IndexFunc(l.chart.Files, func(f *common.File) bool { return f.Name == path.Clean(name) })
	if i < 0 {
		return nil, false, nil
	}
	return l.chart.Files[i].Data, true, nil
}

// versionOf returns the chart's version with the build metadata that Flux gives it.
func versionOf(c Chart, own string) (string, error) {
	version, err := semver.NewVersion(own)
	if err != nil {
		return "", err
	}
	var metadata []string
	hash := c.Revision[strings.LastIndexAny(c.Revision, ":/")+1:]
	switch {
	case c.Versioning == ByRevision && hash != "":
		metadata = append(metadata, hash[:min(len(hash), 12)])
	case (c.Versioning == ByDigest || c.Versioning == TagChecked) && strings.Contains(c.Revision, ":"):
		tag, _, _ := strings.Cut(c.Revision, "@")
		if tagged, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+")); err == nil && !tagged.Equal(version) {
			return "", &Error{
				Message: fmt.Sprintf("artifact revision %s does not match chart version %s", tag, own),
				Hint:    "push the chart with a tag that equals the version in its Chart.yaml",
				Field:   object.Path{"spec", "chartRef"},
			}
		}
		if len(hash) < 12 {
			return "", errors.New("invalid artifact revision " + c.Revision)
		}
		if c.Versioning == ByDigest {
			metadata = append(metadata, hash[:12])
		}
	}
	if len(c.valuesFiles()) > 0 {
		metadata = append(metadata, "1") // the HelmChart's generation on a first install
	}
	if metadata == nil {
		return own, nil
	}
	changed, err := version.SetMetadata(strings.Join(metadata, "."))
	return changed.String(), err
}
