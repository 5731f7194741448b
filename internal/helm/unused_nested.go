package helm

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

// A valueTree has the paths below .Values that templates name.
type valueTree struct {
	children map[string]*valueTree
	// isWhole says that the value itself is handed on, so that any part of it may be read.
	isWhole bool
}

func (t *valueTree) add(at object.Path) {
	for _, step := range at {
		if t.children == nil {
			t.children = map[string]*valueTree{}
		}
		if t.children[step] == nil {
			t.children[step] = &valueTree{}
		}
		t = t.children[step]
	}
	t.isWhole = true
}

// A level is what a chart knows of one map of its values.
type level struct {
	// named has the level in the templates' tree: from the top, and from each subchart above it.
	named    []*valueTree
	defaults []map[string]any
	// chart is set if the level is the top of a chart's or subchart's values.
	chart   *chartv2.Chart
	isWhole bool // it, or a map above it, is handed on
}

// keys returns those that the chart declares or names.
func (l level) keys() []string {
	var keys []string
	for _, tree := range l.named {
		keys = slices.AppendSeq(keys, maps.Keys(tree.children))
	}
	for _, defaults := range l.defaults {
		keys = slices.AppendSeq(keys, maps.Keys(defaults))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l level) has(key string) bool {
	return slices.ContainsFunc(l.named, func(tree *valueTree) bool { return tree.children[key] != nil }) ||
		slices.ContainsFunc(l.defaults, func(defaults map[string]any) bool {
			_, found := defaults[key]
			return found
		})
}

func (l level) below(key string) level {
	inner := level{isWhole: l.isWhole}
	for _, tree := range l.named {
		if child := tree.children[key]; child != nil {
			inner.named = append(inner.named, child)
			inner.isWhole = inner.isWhole || child.isWhole
		}
	}
	for _, defaults := range l.defaults {
		if child := object.Map(defaults, key); child != nil {
			inner.defaults = append(inner.defaults, child)
		}
	}
	return inner
}

// A valueSearch looks for the values that a chart neither declares nor reads.
type valueSearch struct {
	*render
	defaults map[string]any
	root     *valueTree
	found    []Unused
	judged   int
}

// mostJudged bounds the suspects of one release, since each takes a pass over the chart, or a render.
const mostJudged = 50

// unusedValues returns those values. chart has only the subcharts that are enabled.
func (r *render) unusedValues(chart *chartv2.Chart, defaults map[string]any) []Unused {
	s := &valueSearch{render: r, defaults: defaults, root: &valueTree{}}
	for file := range r.reads.files {
		for _, at := range file.paths {
			s.root.add(at)
		}
	}
	r.loaded.each(func(l *loaded) {
		for _, dependency := range l.chart.Metadata.Dependencies {
			for condition := range strings.SplitSeq(dependency.Condition, ",") {
				s.root.add(strings.Split(strings.TrimSpace(condition), "."))
			}
		}
	})
	top := level{named: []*valueTree{s.root}, defaults: []map[string]any{defaults}, chart: chart, isWhole: r.reads.any}
	s.search(nil, r.request.Values, top, level{})
	s.judgeGlobal(top)
	return s.found
}

func (s *valueSearch) search(at object.Path, values map[string]any, here, above level) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] == nil || s.request.Placeholders.In(key) || here.chart != nil && isHelms(key) {
			continue
		}
		inner, isSubchart, isEnabled := s.enter(here, key)
		if _, isDeclared := s.defaults[key]; len(at) == 0 && !isDeclared && !isSubchart {
			s.judgeTop(key, here)
		}
		switch {
		case isSubchart && !isEnabled:
			if len(at) == 0 {
				s.judgeAliased(key, here)
			}
		case isSubchart || here.has(key):
			s.search(at.Child(key), object.Map(values, key), inner, here)
		case len(at) > 0 && s.judged < mostJudged:
			s.judge(at.Child(key), here, above)
		}
	}
}

// isHelms reports whether Helm itself reads a key at the top of a chart's values.
func isHelms(key string) bool { return key == common.GlobalKey || key == "tags" || key == "exports" }

// enter returns the level below a key, which may be that of a subchart.
func (s *valueSearch) enter(here level, key string) (inner level, isSubchart, isEnabled bool) {
	inner = here.below(key)
	if here.chart == nil {
		return inner, false, false
	}
	for _, sub := range here.chart.Dependencies() {
		if sub.Name() == key {
			inner.chart = sub
			inner.named = append(inner.named, s.root)
			inner.defaults = append(inner.defaults, sub.Values)
			return inner, true, true
		}
	}
	s.loaded.each(func(l *loaded) {
		isSubchart = isSubchart || slices.ContainsFunc(l.subcharts, func(sub *loaded) bool {
			return sub.chart.Name() == key
		})
		for _, dependency := range l.chart.Metadata.Dependencies {
			isSubchart = isSubchart || dependency.Alias == key
		}
	})
	return inner, isSubchart, false
}

// judge looks at a key that the chart neither declares nor names.
func (s *valueSearch) judge(at object.Path, here, above level) {
	key, known := at[len(at)-1], here.keys()
	if len(known) == 0 || here.isWhole && s.reads.hasWord(key) {
		return
	}
	unused := Unused{Path: at, IsDoubtful: here.isWhole}
	parent := at[:len(at)-1]
	deeper := slices.IndexFunc(known, func(sibling string) bool { return here.below(sibling).has(key) })
	switch typo := near.Typo(key, known); {
	case typo != "":
		unused.Meant = parent.Child(typo)
	case deeper >= 0:
		unused.Meant = parent.Child(known[deeper], key)
	case above.below(key).has(parent[len(parent)-1]):
		unused.Meant = parent[:len(parent)-1].Child(key, parent[len(parent)-1])
	case above.has(key):
		unused.Meant = parent[:len(parent)-1].Child(key)
	case here.isWhole:
		return
	}
	s.judged++
	if unused.Meant != nil && s.isAlsoSetAt(unused.Meant, at) {
		return
	}
	if unused.Meant == nil && (s.isInSchema(key) || holdsAnchors(at, s.request.Values)) {
		return
	}
	// A subchart's templates name the value from their own top.
	if !s.isReadByText(strings.Join(at[len(at)-2:], "."), s.defaults) && !s.isReadByText("Values."+key, s.defaults) {
		s.found = append(s.found, unused)
	}
}

// isAlsoSetAt reports whether the values have all of a stray one in the right place too, so that nothing is lost.
func (s *valueSearch) isAlsoSetAt(meant, stray object.Path) bool {
	value, _ := object.Get(s.request.Values, stray...)
	_, isSet := object.Get(s.request.Values, meant...)
	object.Leaves(value, func(below object.Path, leaf any) {
		there, _ := object.Get(s.request.Values, meant.Child(below...)...)
		isSet = isSet && there == leaf
	})
	return isSet
}

// isInSchema reports whether a schema of the chart describes a key, at any level.
func (r *render) isInSchema(key string) (found bool) {
	r.loaded.each(func(l *loaded) { found = found || bytes.Contains(l.chart.Schema, []byte(`"`+key+`"`)) })
	return found
}
