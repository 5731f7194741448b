package check

import (
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionSkippedRule = &Rule{
	Name:     "substitution-skipped",
	Severity: result.Warning,
	Summary:  "An expression that was meant to be replaced stays as it is",
	Doc: `An expression stays as it is though it was meant to be replaced: there are no variables, it is inside
base64, or it is in the name of an object that opts out.`,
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
			hint("write it as a Secret with stringData")
	case postbuild.SkippedOptOut:
		return finding(s.spot, "%s stays in %s, because the object opts out of substitution", s.Expression, s.field()).
			hint("use a fixed name, or remove the annotation and write $${ for each ${ that is to stay")
	}
	const why = "with no variables at all, Flux does not substitute, not even defaults"
	return finding(s.spot, "${%s} stays as it is in %s: %s", s.names(), s.field(), why).
		hint("set postBuild.substituteStrategy: Always, or give postBuild.substitute any one variable")
}
