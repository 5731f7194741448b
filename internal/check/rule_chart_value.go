package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// valueToChange returns the value of a release that a chart's failure is about, or nil.
func valueToChange(u *engine.Unit, e *helm.Error) object.Path {
	at := valueAtFault(u, e)
	if e.Stage == helm.Schema {
		return misspeltKey(e.Violations, at)
	}
	if at == nil && e.Stage == helm.Template {
		return quotedValue(u.Result.Values.Merged, e.Message)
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

// chartHint says what to change so that a chart renders. at is the value at fault, or nil.
func chartHint(u *engine.Unit, e *helm.Error, at object.Path) string {
	value, isSet := object.Get(u.Result.Values.Merged, at...)
	isMissing := at != nil && !isSet && e.Stage == helm.Template
	lacksKey := func(v helm.Violation) bool { return v.Lacks && slices.Equal(v.Path, at) }
	switch {
	case e.Hint != "" || e.Stage == helm.Load || e.Stage == helm.Limit:
		return e.Hint
	case isMissing:
		return fmt.Sprintf("set %s in the release's values", at)
	case e.Stage == helm.PostRender:
		return "remove the patch and run preflux build hr " + u.ID.Name + " to see the objects that it has to fit"
	case e.Stage == helm.Schema && slices.ContainsFunc(e.Violations, lacksKey):
		return "add the missing key under " + object.Path{"spec", "values"}.Child(at...).String()
	case at != nil && isSet && value == true && e.Stage == helm.Template && len(e.Values) == 0:
		return fmt.Sprintf("%s turns on the part of the chart that fails: give that part the values that it needs, "+
			"or turn it off", at)
	case at != nil && isSet && e.Stage == helm.Manifest:
		return fmt.Sprintf("the chart prints a bad manifest from %s: change that value, or remove it to use the "+
			"chart's default", at)
	case at != nil && isSet:
		return fmt.Sprintf("change %s in the release's values, or remove it to use the chart's default", at)
	}
	return fmt.Sprintf("run preflux explain hr/%s/%s spec.values to see the values that the chart is given, and "+
		"where they are set", u.ID.Namespace, u.ID.Name)
}

// isOfRefusedValue reports whether the API server refuses a field that is made from a value which the chart's
// schema refuses too.
func (p *Pass) isOfRefusedValue(u *engine.Unit, r refusal) bool {
	failure := u.Result.Release.Failure
	if failure == nil || len(failure.Violations) == 0 {
		return false
	}
	at := p.tracer.ResponsibleValue(u, r.object, r.Path)
	return at != nil && slices.ContainsFunc(failure.Violations, func(v helm.Violation) bool {
		if v.Lacks {
			return slices.ContainsFunc(v.Missing, func(key string) bool { return at.HasPrefix(v.Path.Child(key)) })
		}
		return len(v.Path) > 0 && (at.HasPrefix(v.Path) || v.Path.HasPrefix(at))
	})
}

// withoutEchoes drops the findings that only repeat an error of a chart's schema. They stay if that error is
// silenced or excused, since nothing else would then tell of the value.
func withoutEchoes(findings []Finding) []Finding {
	isTold := map[*engine.Unit]bool{}
	for _, f := range findings {
		if f.refusesValues && f.Severity == result.Error {
			isTold[f.Of] = true
		}
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.isOfRefusedValue && isTold[f.Of] })
}
