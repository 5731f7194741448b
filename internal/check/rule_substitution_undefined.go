package check

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/result"
)

var substitutionUndefinedRule = &Rule{
	Name:     "substitution-undefined",
	Severity: result.Error,
	Summary:  "A variable is not set",
	Doc: "A manifest uses a variable that `postBuild` does not set. The finding is an error with strict\n" +
		"substitution, which is the default since Flux 2.9. Otherwise Flux substitutes an empty string, and\n" +
		"it is a warning.",
	Scope: WhenRendering,
	Run:   checkUndefinedVariables,
}

// manyUses is how many findings it takes to look for a cause that they share.
const manyUses = 5

func checkUndefinedVariables(p *Pass) {
	total, uses := 0, map[string]int{}
	for _, u := range p.Units {
		for _, remark := range u.Result.Build.Remarks {
			if is(remark, postbuild.Undefined, postbuild.Emptied) {
				uses[remark.Problem.Variables[0]]++
				total++
			}
		}
	}
	p.eachUnit(func(u *engine.Unit) {
		for s := range p.substitutions(u, postbuild.Undefined, postbuild.Emptied) {
			d, name := s.undefined(), s.Variables[0]
			// A misspelt variable is a mistake in any version.
			restsOnGuess := s.Cause == postbuild.Undefined && p.Settings().GuessesStrictness() &&
				near.Typo(name, s.known) == ""
			if restsOnGuess {
				d.note(result.Pos{}, "before Flux 2.9 it is only empty; "+guessedFluxNote, flux.LatestMinor)
			}
			switch {
			case restsOnGuess && total >= manyUses:
				d.Cause = "variables are not set, and Preflux assumes Flux 2.9 or later"
			case uses[name] >= manyUses && !s.hidden:
				d.Cause = "the variable " + name + " is not set"
			}
			p.report(u, d)
		}
	})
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
		return d.hint("the variable belongs to the script: write $${%s} so that Flux leaves it alone", name)
	case s.isDashboardsOwn(name):
		d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
		return d.hint("the variable belongs to the dashboard: write $${%s} so that Flux leaves it alone", name)
	case strings.Trim(name, "0123456789") == "":
		d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
		return d.hint("a Flux variable cannot have that name: write $${%s} so that Flux leaves it alone", name)
	case nearest != "":
		return d.hint("did you mean %s?", nearest)
	}
	return d.hint("set it in postBuild, give a default as in ${%s:=value}, or write $${%[1]s} if it is not "+
		"meant for Flux", name)
}

func (s substituted) assigns(name string) bool {
	if !strings.Contains(s.spot.Text, name+"=") && !strings.Contains(s.spot.Text, " "+name) {
		return false // That spares most variables a pattern of their own.
	}
	return regexp.MustCompile(`(?m)(^|[\s;])(` + regexp.QuoteMeta(name) + `=|(for|read|local|export)( +\S+)*? +` +
		regexp.QuoteMeta(name) + `\b)`).MatchString(s.spot.Text)
}

// isScriptsOwn is sure only of what the script sets or the shell provides. Any
// other variable may just as well have been forgotten.
func (s substituted) isScriptsOwn(name string) bool {
	return s.assigns(name) || s.inScript() && (shellVariable.MatchString(name) || slices.Contains(s.environment, name))
}

// isDashboardsOwn is sure only of what Grafana provides, what an export calls its data
// sources, and what the dashboard declares.
func (s substituted) isDashboardsOwn(name string) bool {
	if strings.HasPrefix(name, "DS_") && strings.Contains(strings.ToLower(s.field()+s.spot.Text), "datasource") {
		return true
	}
	isDeclared := regexp.MustCompile(`"name":\s*"` + regexp.QuoteMeta(name) + `"`).MatchString
	return s.inDashboard() && (strings.HasPrefix(name, "__") || isDeclared(s.spot.Text))
}
