package check

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// valueToChange returns the value of a release that a chart's failure is about, or nil.
func valueToChange(u *engine.Unit, e *helm.Error) object.Path {
	at := valueAtFault(u, e)
	if e.Stage == helm.Schema {
		return misspeltKey(e.Violations, at)
	}
	if e.Stage != helm.Template {
		return at
	}
	if at == nil {
		return quotedValue(u.Result.Values.Merged, e.Message)
	}
	inSubchart := subchartsOf(u, e.File).Child(at...)
	if _, isSet := object.Get(u.Result.Values.Merged, inSubchart...); isSet {
		return inSubchart
	}
	return at
}

// misspeltKey prefers, to a map that lacks a key, a key of it that the schema refuses: that is usually the
// missing one with a typo.
func misspeltKey(violations []helm.Violation, at object.Path) object.Path {
	if !slices.ContainsFunc(violations, func(v helm.Violation) bool { return v.Lacks && slices.Equal(v.Path, at) }) {
		return at
	}
	for _, v := range violations {
		if !v.Lacks && len(v.Path) == len(at)+1 && v.Path.HasPrefix(at) {
			return v.Path
		}
	}
	return at
}

// quotedValue returns the one value that a chart's message has in quotes, or nil.
func quotedValue(values map[string]any, message string) object.Path {
	var quoted []object.Path
	object.Leaves(values, func(at object.Path, leaf any) {
		text := object.String(leaf)
		if text != "" && (strings.Contains(message, "'"+text+"'") || strings.Contains(message, `"`+text+`"`)) {
			quoted = append(quoted, slices.Clone(at))
		}
	})
	if len(quoted) != 1 {
		return nil
	}
	return quoted[0]
}

// subchartsOf returns the names of the subcharts that a template is in, the outermost first.
func subchartsOf(u *engine.Unit, file string) (names object.Path) {
	if template := u.Release.Spec.Chart; template != nil {
		file = strings.TrimPrefix(file, tree.Clean(template.Spec.Chart)+"/")
	}
	for steps := strings.Split(file, "/"); len(steps) > 2 && steps[0] == "charts"; steps = steps[2:] {
		names = append(names, steps[1])
	}
	return names
}

// chartHint says what to change so that a chart renders. at is the value at fault, or nil.
func chartHint(u *engine.Unit, e *helm.Error, at object.Path) string {
	_, isSet := object.Get(u.Result.Values.Merged, at...)
	isMissing := at != nil && !isSet && e.Stage == helm.Template
	lacksKey := func(v helm.Violation) bool { return v.Lacks && slices.Equal(v.Path, at) }
	// A helper may be a library's, which is given the values of the chart that calls it.
	isHelper := strings.HasPrefix(path.Base(e.File), "_")
	switch subcharts := subchartsOf(u, e.File); {
	case isMissing && len(subcharts) > 0 && !isHelper:
		return fmt.Sprintf("set %s in the release's values; if the subchart has an alias, write that for its name",
			subcharts.Child(at...))
	case isMissing && len(subcharts) > 0:
		return fmt.Sprintf("set %s in the release's values, under the key of the subchart if one uses this helper", at)
	case e.Hint != "" || e.Stage == helm.Load || e.Stage == helm.Limit:
		return e.Hint
	case isMissing:
		return fmt.Sprintf("set %s in the release's values", at)
	case e.Stage == helm.PostRender:
		return "remove the patch and run preflux build hr " + u.ID.Name + " to see the objects that it has to fit"
	case e.Stage == helm.Schema && slices.ContainsFunc(e.Violations, lacksKey):
		return "add the missing key under " + object.Path{"spec", "values"}.Child(at...).String()
	case at != nil && isSet:
		return fmt.Sprintf("change %s in the release's values, or remove it to use the chart's default", at)
	}
	return fmt.Sprintf("run preflux explain hr/%s/%s spec.values to see the values that the chart is given, and "+
		"where they are set", u.ID.Namespace, u.ID.Name)
}
