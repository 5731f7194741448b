package check

import (
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionSyntaxRule = &Rule{
	Name:     "substitution-syntax",
	Severity: result.Error,
	Summary:  "A substitution does not parse, or its result is not valid YAML",
	Doc: "Flux cannot parse a `${...}` expression, a substituted value makes the manifest invalid YAML, or a\n" +
		"key of a ConfigMap or Secret in `substituteFrom` is not a valid variable name.",
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.substitutionSyntax) },
}

func (p *Pass) substitutionSyntax(u *engine.Unit) {
	variables := u.Result.Variables
	if variables == nil || len(u.Result.Objects) == 0 {
		return
	}
	for _, name := range variables.Invalid() {
		source, _ := variables.Find(name)
		spot := p.tracer.Variable(u, source, name)
		d := finding(spot, "%s fails on the key %s, which is not a valid variable name, even if nothing uses it",
			u.ID, name)
		p.report(u, d.hint("use only letters, digits and _ in the name, or move the key to a ConfigMap or Secret "+
			"that substituteFrom does not name"))
	}
	for s := range p.substitutions(u, postbuild.BadExpression, postbuild.BreaksYAML) {
		p.report(u, s.unparsed())
	}
}

func (s substituted) unparsed() *draft {
	if s.Cause == postbuild.BreaksYAML {
		return s.brokenYAML()
	}
	expression := s.Expression
	if s.hidden {
		expression = "an expression"
	}
	d := finding(s.spot, "Flux cannot parse %s in %s: %s", expression, s.field(), s.Got)
	isForAnother := s.inScript() || s.inDashboard() || strings.HasPrefix(s.Expression, "${{")
	if isForAnother && strings.HasSuffix(s.Expression, "}") {
		d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
	}
	return d.hint("if it is not meant for Flux, write $${ for ${, or annotate the object with %s: disabled",
		postbuild.OptOut)
}

func (s substituted) brokenYAML() *draft {
	d := finding(s.spot, "the value of %s breaks the YAML of %s", s.names(), s.field())
	if len(s.Path) == 0 {
		d.Message = "after substitution, " + s.object.String() + " is not valid YAML"
	}
	if !s.hidden && (len(s.Path) > 0 || strings.Contains(s.Got, "--max-")) {
		d.Message += ": " + s.Got
	}
	quoted := postbuild.Quoted(s.Expression, '\'')
	return d.hint("Flux puts the value into the YAML as it is: write %s, or use a block scalar (|)", quoted)
}
