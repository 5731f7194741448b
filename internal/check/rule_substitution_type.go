package check

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var substitutionTypeRule = &Rule{
	Name:     "substitution-type",
	Severity: result.Warning,
	Summary:  "A substituted string changes type or loses digits",
	Doc: "After substitution, YAML reads a string as a number, a boolean, null or a map. The finding is an\n" +
		"error if the field must be a string. It is a warning if the value changes, as when `1.10` becomes\n" +
		"`1.1`.",
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.retypedFields) },
}

func (p *Pass) retypedFields(u *engine.Unit) {
	if cause, excuse := p.chartFailure(u); cause != nil && excuse == nil {
		if remark, isRetyped := retypedValue(u, cause); isRetyped {
			d := p.retyping(u.Parent, remark, "and the chart's schema refuses that")
			d.Severity, d.refusesValues = result.Error, true
			p.report(u, d.note(result.Pos{}, "%s", cause.Message))
		}
	}
	if p.RenderOnly || !engine.Retypes(u) {
		return
	}
	for _, r := range p.refusals(u) {
		if r.cause != nil && is(*r.cause, postbuild.Retyped) {
			p.reportRefusal(u, r, p.retyping(u, *r.cause, refusedText))
		}
	}
	for remark := range p.unrefused(u, postbuild.Retyped) {
		if consequence := p.harmOfRetyping(u, remark); consequence != "" {
			p.report(u, p.retyping(u, remark, consequence))
		}
	}
}

// retyping returns the finding for a field that is no longer a string. If that is for want of a
// variable, quotes would only make the mistake pass, with an empty value.
func (p *Pass) retyping(u *engine.Unit, remark engine.Remark, consequence string) *draft {
	d := p.substituted(u, remark).retyped(consequence)
	for _, other := range p.remarksAt(u, remark.Object, remark.Path) {
		if is(other, postbuild.Emptied) {
			d.Remedy, d.Notes, d.Hint = nil, nil, p.substituted(u, other).undefined().Hint
		}
	}
	return d
}

// These end the message of a retyping.
const (
	refusedText = "and the API server refuses that"
	lostText    = "which is not what was written"
)

// harmOfRetyping says why a field that is no longer a string matters, if it does.
func (p *Pass) harmOfRetyping(u *engine.Unit, remark engine.Remark) string {
	if slices.ContainsFunc(p.remarksAt(u, remark.Object, remark.Path), func(r engine.Remark) bool {
		return r.Kind == engine.DroppedLabels
	}) {
		return "so Flux drops all the object's " + remark.Path[1]
	}
	o := u.Result.Object(remark.Object)
	if o == nil || !lossy(remark.Problem) {
		return ""
	}
	if release := p.Unit(o.ID()); release != nil && release.Result.Release.Failure != nil {
		if at := valueAtFault(release, release.Result.Release.Failure); slices.Equal(remark.Path,
			object.Path{"spec", "values"}.Child(at...)) {
			return "" // It is reported as the chart's failure.
		}
	}
	var crd *object.Object
	if served := p.API(u.Target, o.APIVersion, o.Kind); len(served) > 0 {
		crd = served[0].CRD.Object
	}
	if wanted := p.Server().Wants(o.APIVersion, o.Kind, crd, remark.Path); wanted != apiserver.Any &&
		wanted != apiserver.String {
		return ""
	}
	return lostText
}

// lossy reports whether a retyped value reads differently from its text.
func lossy(p postbuild.Problem) bool {
	meant := strings.TrimSpace(p.Meant)
	return meant != "" && p.Got != meant && !strings.ContainsAny(meant[:1], "[{") && !strings.HasPrefix(p.Got, "[") &&
		!strings.HasPrefix(p.Got, "{")
}

func (s substituted) retyped(consequence string) *draft {
	var value any
	_ = json.Unmarshal([]byte(s.Got), &value) // It is what EncodeJSON made.
	scalar := func(kind string) string {
		if s.hidden {
			return "a " + kind
		}
		return "the " + kind + " " + s.Got
	}
	became := "a map or list"
	switch value.(type) {
	case nil:
		became = "null"
	case float64:
		became = scalar("number")
	case bool:
		became = scalar("boolean")
	}
	d := finding(s.spot, "%s makes %s %s, %s", s.Expression, s.field(), became, consequence).
		note(result.Pos{}, "kustomize drops any quotes around it before Flux substitutes")
	written := s.Expression
	if s.spot.Exact && strings.Contains(s.spot.Text, s.Expression) && !strings.Contains(s.spot.Text, "\n") {
		d.Remedy = (&Remedy{Kind: Quote, Text: s.spot.Text})
		if !s.spot.Secret {
			written = s.spot.Text
		}
	}
	return d.hint("to keep it a string, write %s", postbuild.Quoted(written, '\''))
}
