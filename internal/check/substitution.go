package check

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

func is(remark engine.Remark, causes ...postbuild.Cause) bool {
	return remark.Kind == engine.Substituted && slices.Contains(causes, remark.Problem.Cause)
}

// A substituted is a problem, with all that is needed to put it in words.
type substituted struct {
	postbuild.Problem
	spot   trace.Spot
	object object.ID
	known  []string // the variables that are set
	// environment has the variables that the object gives its containers.
	environment []string
	hidden      bool // values must not be shown
}

func (p *Pass) substituted(u *engine.Unit, remark engine.Remark) substituted {
	s := substituted{
		Problem: remark.Problem, object: remark.Object, known: p.variables.Get(u, u.Result.Variables.Names),
		hidden: remark.Object.Kind == "Secret",
	}
	needle := s.Expression
	if s.Cause == postbuild.SkippedInBytes {
		needle = ""
	}
	s.spot = p.fieldOf(u, remark, needle)
	if o := u.Result.Object(remark.Object); o != nil && s.inScript() {
		object.Leaves(p.tracer.Outline(o), func(at object.Path, leaf any) {
			if n := len(at); n > 2 && at[n-3] == "env" && at[n-1] == "name" {
				s.environment = append(s.environment, object.String(leaf))
			}
		})
	}
	for _, name := range s.Variables {
		source, _ := u.Result.Variables.Find(name)
		_, isPublic := p.ShownVariable(u, source, name)
		s.hidden = s.hidden || source.IsSecret() || !isPublic
	}
	s.hidden = s.hidden || p.SecretsInBuild(u) && p.ShadowOf(u, cmp.Or(s.spot.Of.Object, u.Manifest)) != nil
	return s
}

func (s substituted) field() string {
	if len(s.Path) == 0 {
		return "this line"
	}
	return fmt.Sprintf("%s of %s", s.Path, s.object)
}

func (s substituted) names() string { return strings.Join(s.Variables, ", ") }

var (
	shellVariable = regexp.MustCompile(`^(\d+|HOME|PATH|PWD|USER|HOSTNAME|RANDOM|UID|SHELL|TMPDIR|IFS|BASH_\w+)$`)
	scriptField   = regexp.MustCompile(`\.(ba)?sh"]$|\b(command|args)\[\d+]$`)
)

func (s substituted) inScript() bool {
	return strings.HasPrefix(s.spot.Text, "#!") || scriptField.MatchString(s.Path.String())
}

var dashboardKey = regexp.MustCompile(`"(panels|templating)"\s*:`)

func (s substituted) inDashboard() bool { return dashboardKey.MatchString(s.spot.Text) }

// mostComparedWithKnown bounds the problems of one unit for which a similar variable is looked
// for. So many are not typos, and comparing each name with every other takes too long.
const mostComparedWithKnown = 50

// substitutions yields the problems of a unit's substitution that have one of the causes.
func (p *Pass) substitutions(u *engine.Unit, causes ...postbuild.Cause) iter.Seq[substituted] {
	return func(yield func(substituted) bool) {
		count := 0
		for _, remark := range u.Result.Build.Remarks {
			// With no object left to send, nothing fails.
			isMoot := remark.Problem.Cause.Fails() && len(u.Result.Objects) == 0
			if !is(remark, causes...) || isMoot {
				continue
			}
			s := p.substituted(u, remark)
			count++
			if count > mostComparedWithKnown {
				s.known = nil
			}
			if !yield(s) {
				return
			}
		}
	}
}

// unrefused yields the remarks with one of the causes whose field the API server accepts.
func (p *Pass) unrefused(u *engine.Unit, causes ...postbuild.Cause) iter.Seq[engine.Remark] {
	return func(yield func(engine.Remark) bool) {
		refused := sync.OnceValue(func() map[site]bool { return p.refusedSites(u) })
		for _, remark := range u.Result.Build.Remarks {
			if is(remark, causes...) && !refused()[site{remark.Object, remark.Path.String()}] && !yield(remark) {
				return
			}
		}
	}
}

// Substitution puts a problem in words where there is no cluster: spot is the
// field, wanted its type, and known the variables that are set. No value is
// shown. It returns false if the problem is harmless.
func Substitution(
	problem postbuild.Problem, id object.ID, spot trace.Spot, wanted apiserver.Type, known []string,
) (_ result.Finding, harmful bool) {
	s := substituted{Problem: problem, spot: spot, object: id, known: known, hidden: true}
	under := func(rule *Rule, d *draft) result.Finding {
		d.Rule = rule.Name
		d.Severity = cmp.Or(d.Severity, rule.Severity)
		d.Hint = strings.Replace(d.Hint, "in postBuild", "in the environment", 1)
		return d.Finding.Finding
	}
	switch problem.Cause {
	case postbuild.Undefined, postbuild.Emptied:
		return under(substitutionUndefinedRule, s.undefined()), true
	case postbuild.BadExpression, postbuild.BreaksYAML:
		return under(substitutionSyntaxRule, s.unparsed()), true
	case postbuild.Mangled, postbuild.LostNewline, postbuild.LostDollar:
		return under(substitutionMangledRule, s.mangled()), true
	case postbuild.Retyped:
		if wanted == apiserver.String && problem.Got != "null" {
			return under(substitutionTypeRule, s.retyped(refusedText)), true
		}
		return under(substitutionTypeRule, s.retyped(lostText)), wanted == apiserver.Any && lossy(problem)
	}
	return under(substitutionSkippedRule, s.skipped()), true
}
