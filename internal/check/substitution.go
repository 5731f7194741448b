package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

func is(remark engine.Remark, cause postbuild.Cause) bool {
	return remark.Kind == engine.Substituted && remark.Problem.Cause == cause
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

func (c *checker) substituted(u *engine.Unit, remark engine.Remark) substituted {
	s := substituted{Problem: remark.Problem, object: remark.Object, known: c.variables.Get(u, u.Variables.Names), hidden: remark.Object.Kind == "Secret"}
	needle := s.Expression
	if s.Cause == postbuild.SkippedInBytes {
		needle = ""
	}
	s.spot = c.fieldOf(u, remark, needle)
	if o := u.Object(remark.Object); o != nil && s.inScript() {
		object.Leaves(c.tracer.Outline(o), func(at object.Path, leaf any) {
			if n := len(at); n > 2 && at[n-3] == "env" && at[n-1] == "name" {
				s.environment = append(s.environment, object.String(leaf))
			}
		})
	}
	for _, name := range s.Variables {
		source, _ := u.Variables.Find(name)
		_, isPublic := c.ShownVariable(u, source, name)
		s.hidden = s.hidden || source.IsSecret() || !isPublic
	}
	s.hidden = s.hidden || c.SecretsInBuild(u) && c.ShadowOf(u, cmp.Or(s.spot.Of.Object, u.Manifest)) != nil
	return s
}

func (s substituted) field() string {
	if len(s.Path) == 0 {
		return "this line"
	}
	return fmt.Sprintf("%s of %s", s.Path, s.object)
}

func (s substituted) names() string { return strings.Join(s.Variables, ", ") }

func (c *checker) substitutionFailures(u *engine.Unit) {
	if u.Variables == nil || len(u.Objects) == 0 {
		return
	}
	for _, name := range u.Variables.Invalid() {
		source, _ := u.Variables.Find(name)
		c.report(u, failure(diag.RuleSubstitutionSyntax, c.tracer.Variable(u, source, name), "%s fails on the key %s, which is not a valid variable name, used or not", u.ID, name).
			hint("move it to a ConfigMap or Secret that substituteFrom does not name"))
	}
	for _, remark := range u.Remarks {
		if remark.Kind == engine.Substituted && remark.Problem.Cause.Fails() {
			c.report(u, c.substituted(u, remark).draft())
		}
	}
}

func (c *checker) substitutionSurprises(u *engine.Unit, refused map[site]bool) {
	for _, remark := range u.Remarks {
		switch cause := remark.Problem.Cause; {
		case remark.Kind != engine.Substituted || cause.Fails():
		case refused[site{remark.Object, remark.Path.String()}] && cause != postbuild.Emptied && cause != postbuild.Mangled:
		case cause == postbuild.Retyped:
			if consequence := c.harmOfRetyping(u, remark); consequence != "" {
				c.report(u, c.retyped(u, remark, consequence))
			}
		case cause == postbuild.SkippedNoVars && !evidentlyMeant(u):
		default:
			c.report(u, c.substituted(u, remark).draft())
		}
	}
}

// evidentlyMeant reports whether a Kustomization without variables was meant to
// have some. A postBuild that a blanket patch adds, and nothing fills, is not.
func evidentlyMeant(u *engine.Unit) bool { return len(u.Variables.Sources) > 1 }

// harmOfRetyping says why a field that is no longer a string matters, if it does.
func (c *checker) harmOfRetyping(u *engine.Unit, remark engine.Remark) string {
	if slices.ContainsFunc(c.remarksAt(u, remark.Object, remark.Path), func(r engine.Remark) bool { return r.Kind == engine.DroppedLabels }) {
		return "so Flux drops all the object's " + remark.Path[1]
	}
	o := u.Object(remark.Object)
	if o == nil || !lossy(remark.Problem) {
		return ""
	}
	if release := c.Unit(o.ID()); release != nil && release.ChartFailure != nil {
		if at := valueAtFault(release, release.ChartFailure); slices.Equal(remark.Path, object.Path{"spec", "values"}.Child(at...)) {
			return "" // It is reported as the chart's failure.
		}
	}
	var crd *object.Object
	if served := c.API(u.Target, o.APIVersion, o.Kind); len(served) > 0 {
		crd = served[0].CRD.Object
	}
	if wanted := c.Server().Wants(o.APIVersion, o.Kind, crd, remark.Path); wanted != apiserver.Any && wanted != apiserver.String {
		return ""
	}
	return lostText
}

const lostText = "which is not what was written"

// lossy reports whether a retyped value reads differently from its text.
func lossy(p postbuild.Problem) bool {
	meant := strings.TrimSpace(p.Meant)
	return meant != "" && p.Got != meant && !strings.ContainsAny(meant[:1], "[{") && !strings.HasPrefix(p.Got, "[") && !strings.HasPrefix(p.Got, "{")
}

func (c *checker) retyped(u *engine.Unit, remark engine.Remark, consequence string) *draft {
	return c.substituted(u, remark).retyped(consequence)
}

func (c *checker) skipped(u *engine.Unit, remark engine.Remark) *draft {
	return c.substituted(u, remark).draft()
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
	d := warning(diag.RuleSubstitutionType, s.spot, "%s makes %s %s, %s", s.Expression, s.field(), became, consequence).
		note(diag.Pos{}, "kustomize drops any quotes around it before Flux substitutes")
	written := s.Expression
	if s.spot.Exact && strings.Contains(s.spot.Text, s.Expression) && !strings.Contains(s.spot.Text, "\n") {
		if d.Remedy = (&Remedy{Kind: Quote, Text: s.spot.Text}); !s.spot.Secret {
			written = s.spot.Text
		}
	}
	return d.hint("have Flux put the quotes back: %s", postbuild.Quoted(written, '\''))
}

// draft puts any problem but a retyping in words.
func (s substituted) draft() *draft {
	switch s.Cause {
	case postbuild.Undefined, postbuild.Emptied:
		return s.undefined()
	case postbuild.BadExpression:
		expression := s.Expression
		if s.hidden {
			expression = "an expression"
		}
		d := failure(diag.RuleSubstitutionSyntax, s.spot, "Flux cannot parse %s in %s: %s", expression, s.field(), s.Got)
		if strings.HasSuffix(s.Expression, "}") && (s.inScript() || strings.HasPrefix(s.Expression, "${{")) {
			d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
		}
		return d.hint("if it is not meant for Flux, write $${ for ${, or annotate the object with %s: disabled", postbuild.OptOut)
	case postbuild.BreaksYAML:
		d := failure(diag.RuleSubstitutionSyntax, s.spot, "the value of %s breaks the YAML of %s", s.names(), s.field())
		if len(s.Path) == 0 {
			d.Message = "after substitution, " + s.object.String() + " is not valid YAML"
		}
		if !s.hidden && (len(s.Path) > 0 || strings.Contains(s.Got, "--max-")) {
			d.Message += ": " + s.Got
		}
		return d.hint("Flux puts the value into the YAML as it is: write %s, or use a block scalar (|)", postbuild.Quoted(s.Expression, '\''))
	case postbuild.Mangled:
		d := warning(diag.RuleSubstitutionMangled, s.spot, "YAML reads part of the value of %s as syntax, which changes %s", s.names(), s.field())
		if !s.hidden && len(s.Got) < 100 {
			d.Message += " to " + s.Got
		}
		if strings.Contains(s.Meant, `\`) {
			return d.hint("Flux puts this text in double quotes, where a backslash is an escape: remove spaces at the ends of its lines, or double the value's backslashes")
		}
		return d.hint("write %s, or use a block scalar (|)", postbuild.Quoted(s.Expression, '\''))
	case postbuild.LostNewline:
		return warning(diag.RuleSubstitutionMangled, s.spot, "Flux deletes the newlines in the value of %s, so it reaches %s as one line", s.names(), s.field()).
			hint("use another separator, or base64")
	case postbuild.LostDollar:
		return warning(diag.RuleSubstitutionMangled, s.spot, "Flux turns $$ into $ in %s", s.field()).hint("write $$$$, or annotate the object with %s: disabled", postbuild.OptOut)
	case postbuild.SkippedInBytes:
		return warning(diag.RuleSubstitutionSkipped, s.spot, "${%s} is not replaced in %s, because Flux does not look inside base64", s.names(), s.field()).
			hint("write it as a Secret with stringData")
	case postbuild.SkippedOptOut:
		return warning(diag.RuleSubstitutionSkipped, s.spot, "%s stays in %s, because the object opts out of substitution", s.Expression, s.field()).
			hint("use a fixed name, or remove the annotation and write $${ for each ${ that is to stay")
	}
	return warning(diag.RuleSubstitutionSkipped, s.spot, "${%s} stays as it is in %s: with no variables at all, Flux does not substitute, not even defaults", s.names(), s.field()).
		hint("set postBuild.substituteStrategy: Always, or give postBuild.substitute any one variable")
}

func (s substituted) undefined() *draft {
	name := s.Variables[0]
	d := failure(diag.RuleSubstitutionUndefined, s.spot, "the variable %s is not set, and %s uses it", name, s.field())
	if s.Cause == postbuild.Emptied {
		d.Severity, d.Message = diag.Warning, fmt.Sprintf("the variable %s is not set, so it is empty in %s", name, s.field())
	}
	switch nearest := near.Typo(name, s.known); {
	case s.isScriptsOwn(name) && (nearest == "" || s.assigns(name)):
		d.Remedy = &Remedy{Kind: Escape, Text: s.Expression}
		return d.hint("it is the script's own: write $${%s} to keep Flux off it", name)
	case nearest != "":
		return d.hint("did you mean %s?", nearest)
	}
	return d.hint("set it in postBuild, give a default as in ${%s:=value}, or write $${%[1]s} if it is not meant for Flux", name)
}

var (
	shellVariable = regexp.MustCompile(`^(\d+|HOME|PATH|PWD|USER|HOSTNAME|RANDOM|UID|SHELL|TMPDIR|IFS|BASH_\w+)$`)
	scriptField   = regexp.MustCompile(`\.(ba)?sh"]$|\b(command|args)\[\d+]$`)
)

func (s substituted) inScript() bool {
	return strings.HasPrefix(s.spot.Text, "#!") || scriptField.MatchString(s.Path.String())
}

func (s substituted) assigns(name string) bool {
	return regexp.MustCompile(`(?m)(^|[\s;])(` + regexp.QuoteMeta(name) + `=|(for|read|local|export)( +\S+)*? +` + regexp.QuoteMeta(name) + `\b)`).MatchString(s.spot.Text)
}

// isScriptsOwn is sure only of what the script sets or the shell provides. Any
// other variable may just as well have been forgotten.
func (s substituted) isScriptsOwn(name string) bool {
	return s.assigns(name) || s.inScript() && (shellVariable.MatchString(name) || slices.Contains(s.environment, name))
}

// Substitution puts a problem in words where there is no cluster: spot is the
// field, wanted its type, and known the variables that are set. No value is
// shown. It returns false if the problem is harmless.
func Substitution(p postbuild.Problem, id object.ID, spot trace.Spot, wanted apiserver.Type, known []string) (diag.Finding, bool) {
	s := substituted{Problem: p, spot: spot, object: id, known: known, hidden: true}
	switch {
	case p.Cause != postbuild.Retyped:
		f := s.draft().Finding.Finding
		f.Hint = strings.Replace(f.Hint, "in postBuild", "in the environment", 1)
		return f, true
	case wanted == apiserver.String && p.Got != "null":
		return s.retyped("and the API server refuses that").Finding.Finding, true
	}
	return s.retyped(lostText).Finding.Finding, wanted == apiserver.Any && lossy(p)
}
