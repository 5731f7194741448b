package check

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionUndefinedRule = &Rule{
	Name:     "substitution-undefined",
	Severity: result.Error,
	Summary:  "A variable is not set",
	Doc: `A variable is not set. It is an error under strict substitution, Flux's default since 2.9, and
otherwise a warning.`,
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.undefinedVariables) },
}

func (p *Pass) undefinedVariables(u *engine.Unit) {
	for s := range p.substitutions(u, postbuild.Undefined, postbuild.Emptied) {
		p.report(u, s.undefined())
	}
}

func (s substituted) undefined() *draft {
	name := s.Variables[0]
	d := finding(s.spot, "the variable %s is not set, and %s uses it", name, s.field())
	if s.Cause == postbuild.Emptied {
		d.Severity = result.Warning
		d.Message = fmt.Sprintf("the variable %s is not set, so it is empty in %s", name, s.field())
	}
	switch nearest := near.Typo(name, s.known); {
	case s.isScriptsOwn(name) && (nearest == "" || s.assigns(name)):
		d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
		return d.hint("it is the script's own: write $${%s} to keep Flux off it", name)
	case nearest != "":
		return d.hint("did you mean %s?", nearest)
	}
	return d.hint("set it in postBuild, give a default as in ${%s:=value}, or write $${%[1]s} if it is not "+
		"meant for Flux", name)
}

func (s substituted) assigns(name string) bool {
	return regexp.MustCompile(`(?m)(^|[\s;])(` + regexp.QuoteMeta(name) + `=|(for|read|local|export)( +\S+)*? +` +
		regexp.QuoteMeta(name) + `\b)`).MatchString(s.spot.Text)
}

// isScriptsOwn is sure only of what the script sets or the shell provides. Any
// other variable may just as well have been forgotten.
func (s substituted) isScriptsOwn(name string) bool {
	return s.assigns(name) || s.inScript() && (shellVariable.MatchString(name) || slices.Contains(s.environment, name))
}
