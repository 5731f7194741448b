package helm

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// Contents are a chart's own texts and default values. Nothing in them depends on
// a release.
type Contents struct {
	// Templates are by the name that an [Error] gives them.
	Templates map[string]Source
	// Defaults has each subchart's values under its name.
	Defaults map[string]any
	// Texts are the values files and schemas, and the names of the charts.
	Texts []string
}

// A Source is a template.
type Source struct {
	Text string
	// Scope is where in the release's values its .Values are.
	Scope object.Path
}

// Contents returns those of a chart and its subcharts. A chart that does not
// load has none.
func (r *Renderer) Contents(c Chart) *Contents {
	contents := &Contents{Templates: map[string]Source{}}
	_ = recovered(func() error {
		l, err := r.withDependencies(c)
		if err == nil {
			contents.Defaults = contents.add(l, nil)
		}
		return err
	})
	return contents
}

// add takes in a chart, and returns its default values.
func (c *Contents) add(l *loaded, scope object.Path) map[string]any {
	c.Texts = append(c.Texts, l.chart.Name(), asString(l.valuesText), asString(l.chart.Schema))
	for _, file := range l.chart.Templates {
		c.Templates[l.name(file.Name)] = Source{Text: asString(file.Data), Scope: scope}
	}
	defaults := map[string]any{}
	if own, _ := l.values(); own != nil {
		defaults = copyMap(own)
	}
	for _, sub := range l.subcharts {
		// A library's templates are given the values of the chart that calls them.
		if sub.chart.Metadata.Type == "library" {
			c.add(sub, scope)
			continue
		}
		name := l.nameOf(sub)
		subDefaults := c.add(sub, scope.Child(name))
		for key, value := range object.Map(defaults, name) {
			subDefaults[key] = value
		}
		defaults[name] = subDefaults
	}
	return defaults
}

// nameOf returns the key of a subchart's values.
func (l *loaded) nameOf(sub *loaded) string {
	for _, dependency := range l.chart.Metadata.Dependencies {
		if dependency != nil && dependency.Name == sub.chart.Name() && dependency.Alias != "" {
			return dependency.Alias
		}
	}
	return sub.chart.Name()
}

var (
	valuesField   = regexp.MustCompile(`\.Values\.([\w.]*\w)`)
	relativeField = regexp.MustCompile(`(?:[\s({]|\$\w+)\.([a-z][\w.]*\w)`)
)

// ValuesNear guesses which values a template reads at a line, the likeliest
// first: those that the line names, then those of the lines above it, which hold
// its conditions, and then those of the chart's helpers.
func (c *Contents) ValuesNear(file string, line int) []object.Path {
	source := c.Templates[file]
	lines := strings.Split(source.Text, "\n")
	if line > 0 {
		lines = lines[:min(line, len(lines))]
	}
	var paths []object.Path
	var relative []object.Path // what the line reads below a with, or a variable
	for i, text := range slices.Backward(lines) {
		if i == len(lines)-1 {
			for _, match := range relativeField.FindAllStringSubmatch(text, -1) {
				relative = append(relative, strings.Split(match[1], "."))
			}
		}
		for _, named := range valuesIn(text) {
			for _, below := range relative {
				paths = append(paths, slices.Concat(source.Scope, named, below))
			}
			paths = append(paths, slices.Concat(source.Scope, named))
		}
	}
	var helpers []string
	for name, other := range c.Templates {
		if name != file && strings.HasPrefix(path.Base(name), "_") && slices.Equal(other.Scope, source.Scope) {
			helpers = append(helpers, name)
		}
	}
	slices.Sort(helpers)
	for _, name := range helpers {
		for _, named := range valuesIn(c.Templates[name].Text) {
			paths = append(paths, slices.Concat(source.Scope, named))
		}
	}
	return paths
}

// valuesIn returns the values that a part of a template names.
func valuesIn(text string) (paths []object.Path) {
	for _, found := range valuesField.FindAllStringSubmatch(text, -1) {
		paths = append(paths, strings.Split(found[1], "."))
	}
	return paths
}
