package helm

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

// judgeTop looks at a top-level key that the chart's own values.yaml does not declare.
func (s *valueSearch) judgeTop(key string, top level) {
	at := object.Path{key}
	if top.has(key) {
		s.judgeSubchartKey(key, top.chart)
		return
	}
	if top.isWhole && s.reads.hasWord(key) || s.judged == mostJudged {
		return
	}
	unused, known := Unused{Path: at, IsDoubtful: top.isWhole}, append(top.keys(), s.subchartKeys()...)
	typo := near.Typo(key, append(known, common.GlobalKey))
	holders := slices.DeleteFunc(top.keys(), func(sibling string) bool { return !top.below(sibling).has(key) })
	switch {
	case typo != "":
		unused.Meant = object.Path{typo}
	case top.isWhole:
		return
	case len(holders) > 0:
		unused.Meant = object.Path{likeliest(holders, s.request.Values), key}
	}
	s.judged++
	if unused.Meant == nil && (s.isInSchema(key) || holdsAnchors(at, s.request.Values)) {
		return
	}
	if len(unused.Meant) > 1 && s.isSpare(at, unused.Meant) {
		return
	}
	if !s.isReadByText("Values."+key, s.defaults) {
		s.found = append(s.found, unused)
	}
}

// isSpare reports whether a top-level value that belongs further down is there too, or seems to hold anchors.
func (s *valueSearch) isSpare(at, meant object.Path) bool {
	return s.isAlsoSetAt(meant, at) || !isOnlySwitches(s.request.Values[at[0]]) && holdsAnchors(at, s.request.Values)
}

// likeliest returns the first of some keys that the values set, or else the first.
func likeliest(keys []string, values map[string]any) string {
	return keys[max(0, slices.IndexFunc(keys, func(key string) bool { return values[key] != nil }))]
}

// judgeSubchartKey looks for a subchart's value that is set at the top. What templates read is known only for
// all charts together, so that passes for a value which is read.
func (s *valueSearch) judgeSubchartKey(key string, chart *chartv2.Chart) {
	var holders []string
	for _, sub := range chart.Dependencies() {
		if _, isDeclared := sub.Values[key]; isDeclared && sub.Metadata.Type != "library" {
			holders = append(holders, sub.Name())
		}
	}
	if len(holders) == 0 || s.reads.any || s.judged == mostJudged {
		return
	}
	// A chart can call any named template, and those of a library are always given its values.
	isNamed := mentionsKey(s.loaded, key)
	s.loaded.each(func(l *loaded) { isNamed = isNamed || l.chart.Metadata.Type == "library" && mentionsKey(l, key) })
	for _, dependency := range s.loaded.chart.Metadata.Dependencies {
		isNamed = isNamed || strings.Contains(dependency.Condition, key)
	}
	at := object.Path{key}
	meant := object.Path{likeliest(holders, s.request.Values), key}
	if !isNamed && !s.isSpare(at, meant) && !s.isReadByText("Values."+key, s.defaults) {
		s.judged++
		s.found = append(s.found, Unused{Path: at, Meant: meant, IsDoubtful: true})
	}
}

func mentionsKey(l *loaded, key string) bool {
	return slices.ContainsFunc(l.chart.Templates, func(f *common.File) bool {
		return bytes.Contains(f.Data, []byte("Values."+key)) || bytes.Contains(f.Data, []byte(`"`+key+`"`))
	})
}

// subchartKeys returns the keys under which the chart's subcharts get their values, enabled or not.
func (s *valueSearch) subchartKeys() (keys []string) {
	dependencies := s.loaded.chart.Metadata.Dependencies
	for _, sub := range s.loaded.subcharts {
		isListed := func(dependency *chartv2.Dependency) bool { return dependency.Name == sub.chart.Name() }
		if !slices.ContainsFunc(dependencies, isListed) {
			keys = append(keys, sub.chart.Name())
		}
	}
	for _, dependency := range dependencies {
		keys = append(keys, cmp.Or(dependency.Alias, dependency.Name))
	}
	return keys
}

// judgeAliased looks for values that are under a subchart's name, although the chart gives it an alias.
func (s *valueSearch) judgeAliased(key string, top level) {
	if top.has(key) || top.isWhole || slices.Contains(s.subchartKeys(), key) {
		return
	}
	for _, dependency := range s.loaded.chart.Metadata.Dependencies {
		if dependency.Name == key {
			s.found = append(s.found, Unused{Path: object.Path{key}, Meant: object.Path{dependency.Alias}})
			return
		}
	}
}

// judgeGlobal looks only for typos, since many releases often share the same global values.
func (s *valueSearch) judgeGlobal(top level) {
	global := top.below(common.GlobalKey)
	for _, sub := range top.chart.Dependencies() {
		global.defaults = append(global.defaults, object.Map(sub.Values, common.GlobalKey))
	}
	for _, key := range slices.Sorted(maps.Keys(object.Map(s.request.Values, common.GlobalKey))) {
		if global.has(key) || s.reads.hasWord(key) || s.judged == mostJudged {
			continue
		}
		if typo := near.Typo(key, global.keys()); typo != "" && !s.isReadByText("global."+key, s.defaults) {
			s.judged++
			at := object.Path{common.GlobalKey}
			s.found = append(s.found, Unused{Path: at.Child(key), Meant: at.Child(typo), IsDoubtful: true})
		}
	}
}
