package helm

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A loaded is a chart as its files have it. It is shared between renders, and
// never modified.
type loaded struct {
	chart     *chartv2.Chart // without its subcharts and values
	subcharts []*loaded
	// values parses values.yaml when it is first needed.
	values     func() (map[string]any, error)
	valuesText []byte
	hasValues  bool
	// sampledSize estimates what the chart's files add to the record of a release.
	sampledSize func() int
	// dir is the chart's directory in the tree, or "" if it came from an archive.
	dir string
	// prefix is the path from the top of its archive, if it is in one.
	prefix string
	size   int
}

// A passedThrough is an error from one of the caller's functions.
type passedThrough struct{ error }

func (p passedThrough) Unwrap() error { return p.error }

type chartKey struct{ digest, path string }

// open returns the chart that c points to, without added dependencies.
func (r *Renderer) open(c Chart) (*loaded, error) {
	if c.Archive != nil {
		return r.openArchive(c.Digest, func() ([]byte, error) {
			data, err := c.Archive()
			if err != nil {
				return nil, passedThrough{fmt.Errorf("chart: %w", err)}
			}
			return data, nil
		})
	}
	if c.Path != "" {
		return r.openPath(c, tree.Clean(c.Path), true)
	}
	entries, err := c.Tree.ReadDir(".")
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || !entries[0].IsDir {
		return nil, &Error{
			Message: "the artifact has to hold a chart in one top-level directory, and nothing else",
			Hint:    "publish the chart with helm package and helm push",
			Field:   object.Path{"spec", "chartRef"},
		}
	}
	return r.openPath(c, entries[0].Name, false)
}

func (r *Renderer) openArchive(digest string, read func() ([]byte, error)) (*loaded, error) {
	if digest == "" {
		data, err := read()
		if err != nil {
			return nil, err
		}
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		read = func() ([]byte, error) { return data, nil } //nolint:unparam // It has the type of read.
	}
	return r.charts.Try(chartKey{digest: digest}, func() (*loaded, int, error) {
		data, err := read()
		if err != nil {
			return nil, 0, err
		}
		b := newBudget(r.limits)
		files, err := unpack(data, b)
		if err != nil {
			return nil, 0, err
		}
		return sized(assemble(files, "", "", b, 0))
	})
}

func (r *Renderer) openPath(c Chart, name string, packaging bool) (*loaded, error) {
	switch tree.KindOf(c.Tree, name) {
	case tree.Missing:
		return nil, &Error{
			Message: fmt.Sprintf("there is no chart at %s in the source", name), Field: chartField("chart"),
			Hint: chartPathHint,
		}
	case tree.File:
		return r.openArchive("", func() ([]byte, error) { return c.Tree.ReadFile(name) })
	case tree.Directory:
	}
	b := newBudget(r.limits)
	read := sync.OnceValues(func() ([]*chartFile, error) { return readDirectory(c.Tree, name, packaging, b) })
	key := chartKey{digest: fmt.Sprint(packaging, c.Digest), path: name}
	if c.Digest == "" {
		files, err := read()
		if err != nil {
			return nil, err
		}
		hash := sha256.New()
		for _, file := range files {
			_, _ = fmt.Fprintf(hash, "%q %d", file.Name, len(file.Data))
			hash.Write(file.Data)
		}
		key.digest = string(hash.Sum(nil))
	}
	return r.charts.Try(key, func() (*loaded, int, error) {
		files, err := read()
		if err != nil {
			return nil, 0, err
		}
		return sized(assemble(files, name, "", b, 0))
	})
}

func sized(l *loaded, err error) (*loaded, int, error) {
	if err != nil {
		return nil, 0, err
	}
	return l, l.size, nil
}

func chartField(name string) object.Path { return object.Path{"spec", "chart", "spec", name} }

// parsedByHelm are the files of a chart that Helm's loader reads as YAML.
var parsedByHelm = []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}

// assemble makes a chart of files. Helm's loader gets one chart's files at a
// time, so that subcharts share the budget and come in a steady order.
func assemble(files []*chartFile, dir, prefix string, b *budget, depth int) (*loaded, error) {
	l := &loaded{dir: dir, prefix: prefix}
	if depth > deepestSubchart {
		return nil, fmt.Errorf("subcharts nest more than %d levels, which Helm refuses", deepestSubchart)
	}
	var own []*chartFile
	var values []byte
	nested := map[string][]*chartFile{}
	for _, file := range files {
		inCharts, isNested := strings.CutPrefix(file.Name, "charts/")
		if isNested && path.Ext(file.Name) != ".prov" {
			name, rest, _ := strings.Cut(inCharts, "/")
			nested[name] = append(nested[name], &chartFile{Name: rest, Data: file.Data})
			continue
		}
		if slices.Contains(parsedByHelm, file.Name) {
			if err := b.Limits.CheckYAML(l.name(file.Name), file.Data); err != nil {
				return nil, err
			}
		}
		l.size += len(file.Data)
		if file.Name == "values.yaml" {
			values, l.hasValues = file.Data, true
		} else {
			own = append(own, file)
		}
	}
	var err error
	if l.chart, err = loader.LoadFiles(own); err != nil {
		failure := l.errorIn(Load, "Chart.yaml", 0, "%s: %s", l.name("Chart.yaml"), oneLine(err.Error()))
		if !slices.ContainsFunc(own, func(f *chartFile) bool { return f.Name == "Chart.yaml" }) {
			failure = &Error{Message: l.name("Chart.yaml") + " does not exist", Field: chartField("chart")}
			failure.Hint = chartPathHint
		}
		return nil, failure
	}
	l.chart.Raw, l.valuesText = nil, values
	l.sampledSize = sync.OnceValue(func() int { return sampledSize(storedFiles(l.chart)) })
	l.values = sync.OnceValues(func() (map[string]any, error) {
		if err := b.Limits.CheckYAML(l.name("values.yaml"), values); err != nil {
			return nil, err
		}
		parsed, err := loadValues(values)
		if err != nil {
			return nil, l.errorIn(Load, "values.yaml", yamlLine(err), "%s: %s", l.name("values.yaml"),
				oneLine(err.Error()))
		}
		return parsed, nil
	})
	for _, name := range slices.Sorted(maps.Keys(nested)) {
		if strings.IndexAny(name, "_.") == 0 {
			continue
		}
		sub, err := l.assembleSubchart(name, nested[name], b, depth+1)
		if err != nil {
			return nil, err
		}
		l.subcharts = append(l.subcharts, sub)
		l.size = l.size + sub.size
	}
	return l, nil
}

func (l *loaded) assembleSubchart(name string, files []*chartFile, b *budget, depth int) (*loaded, error) {
	name = l.name("charts/" + name)
	switch {
	case path.Ext(name) == ".tgz":
		unpacked, err := unpack(files[0].Data, b)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return assemble(unpacked, "", name, b, depth)
	case l.dir != "":
		return assemble(files, name, "", b, depth)
	}
	return assemble(files, "", name, b, depth)
}

// loadValues is loader.LoadValues, with a shortcut for a single document.
func loadValues(data []byte) (map[string]any, error) {
	if bytes.HasSuffix(data, []byte("\n")) && !bytes.Contains(data, []byte("\n---")) &&
		!bytes.HasPrefix(data, []byte("---")) {
		if parsed, err := object.DecodeYAMLFloats(data); err == nil {
			if values, isMap := parsed.(map[string]any); isMap {
				return values, nil
			}
		}
	}
	return loader.LoadValues(bytes.NewReader(data))
}

const chartPathHint = "set chart to the directory that has the Chart.yaml, relative to the root of the source"

// name returns the name by which errors call one of the chart's files.
func (l *loaded) name(file string) string { return path.Join(l.dir, l.prefix, file) }

func (l *loaded) errorIn(stage Stage, file string, line int, format string, args ...any) *Error {
	return &Error{
		Stage: stage, Message: fmt.Sprintf(format, args...), File: l.name(file), Line: line, InTree: l.dir != "",
	}
}

// each calls visit for the chart and all its subcharts.
func (l *loaded) each(visit func(*loaded)) {
	visit(l)
	for _, sub := range l.subcharts {
		sub.each(visit)
	}
}

// instantiate returns a copy of the chart that Helm may modify. owners learns
// which chart each file belongs to, which Helm's own copies keep true.
func (l *loaded) instantiate(owners map[*common.File]*loaded) (*chartv2.Chart, error) {
	values, err := l.values()
	if err != nil {
		return nil, err
	}
	c, metadata := *l.chart, *l.chart.Metadata
	c.Values, c.Metadata = values, &metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		if dependency == nil {
			return nil, errors.New("Chart.yaml has an empty dependency") //nolint:staticcheck // a file's name
		}
		metadata.Dependencies[i] = new(*dependency)
	}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		owners[file] = l
	}
	for _, sub := range l.subcharts {
		instance, err := sub.instantiate(owners)
		if err != nil {
			return nil, err
		}
		c.AddDependency(instance)
	}
	return &c, nil
}
