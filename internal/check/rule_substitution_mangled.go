package check

import (
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionMangledRule = &Rule{
	Name:     "substitution-mangled",
	Severity: result.Warning,
	Summary:  "Substitution changes text by accident",
	Doc: "Post-build substitution changes text by accident: YAML reads a backslash in a value as an escape or\n" +
		"` #` as a comment, or Flux deletes the newlines in a value or turns `$$` into `$`.",
	Run: func(p *Pass) { p.eachUnit(p.mangledTexts) },
}

func (p *Pass) mangledTexts(u *engine.Unit) {
	for s := range p.substitutions(u, postbuild.Mangled) {
		p.report(u, s.mangled())
	}
	for remark := range p.unrefused(u, postbuild.LostNewline, postbuild.LostDollar) {
		p.report(u, p.substituted(u, remark).mangled())
	}
}

func (s substituted) mangled() *draft {
	switch s.Cause {
	case postbuild.LostNewline:
		return finding(s.spot, "Flux deletes the newlines in the value of %s, so it reaches %s as one line", s.names(),
			s.field()).
			hint("write the value on one line, or encode it in base64 and substitute it into the data of a Secret")
	case postbuild.LostDollar:
		return finding(s.spot, "Flux turns $$ into $ in %s", s.field()).
			hint("write $$$$, or annotate the object with %s: disabled", postbuild.OptOut)
	}
	d := finding(s.spot, "YAML reads part of the value of %s as syntax, which changes %s", s.names(), s.field())
	if !s.hidden && len(s.Got) < 100 {
		d.Message += " to " + s.Got
	}
	if strings.Contains(s.Meant, `\`) {
		return d.hint("Flux puts this text in double quotes, where a backslash is an escape: " +
			"remove spaces at the ends of its lines, or double the value's backslashes")
	}
	return d.hint("write %s, or use a block scalar (|)", postbuild.Quoted(s.Expression, '\''))
}
