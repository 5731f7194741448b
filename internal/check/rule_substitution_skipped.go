package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionSkippedRule = &Rule{
	Name:     "substitution-skipped",
	Severity: result.Warning,
	Summary:  "Flux does not substitute a variable that was meant to be substituted",
	Doc: "Flux leaves an expression such as `${NAME}` as it is, because the Kustomization has no variables at\n" +
		"all, because the expression is inside base64, or because it is in the name of an object that\n" +
		"disables substitution.",
	Run: func(p *Pass) { p.eachUnit(p.skippedExpressions) },
}

func (p *Pass) skippedExpressions(u *engine.Unit) {
	if u.Result.Variables == nil {
		return
	}
	for _, r := range p.refusals(u) {
		if r.cause != nil && !is(*r.cause, postbuild.Retyped) {
			d := p.substituted(u, *r.cause).skipped()
			d.Message += ", " + refusedText
			p.reportRefusal(u, r, d)
		}
	}
	for remark := range p.unrefused(u, postbuild.SkippedInBytes, postbuild.SkippedOptOut, postbuild.SkippedNoVars) {
		if !is(remark, postbuild.SkippedNoVars) || evidentlyMeant(u) {
			p.report(u, p.substituted(u, remark).skipped())
		}
	}
}

// evidentlyMeant reports whether a Kustomization without variables was meant to
// have some. A postBuild that a blanket patch adds, and nothing fills, is not.
func evidentlyMeant(u *engine.Unit) bool { return len(u.Result.Variables.Sources) > 1 }

func (s substituted) skipped() *draft {
	switch s.Cause {
	case postbuild.SkippedInBytes:
		return finding(s.spot, "${%s} is not replaced in %s, because Flux does not look inside base64", s.names(),
			s.field()).
			hint("write the Secret as a manifest with stringData, in place of data or a secretGenerator")
	case postbuild.SkippedOptOut:
		return finding(s.spot, "%s stays in %s, because the object disables substitution", s.Expression, s.field()).
			hint("use a fixed name, or remove the annotation and write $${ for each ${ that Flux must leave alone")
	}
	const why = "with no variables at all, Flux does not substitute, not even defaults"
	return finding(s.spot, "${%s} stays as it is in %s: %s", s.names(), s.field(), why).
		hint("set postBuild.substituteStrategy: Always, or add any variable to postBuild.substitute")
}
