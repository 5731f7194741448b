package postbuild

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// A Cause is what happened to an expression.
type Cause uint8

// The causes. Flux fails on the first three.
const (
	Undefined      Cause = iota // strict mode, and the variable is not set
	BadExpression               // the expression does not parse
	BreaksYAML                  // the document does not parse once the value is in it
	Emptied                     // not strict, and the variable is not set
	Retyped                     // the field is no longer a string
	Mangled                     // the field is a string, but not the one that was meant
	LostNewline                 // the value had a newline inside it
	LostDollar                  // $$ became $
	SkippedInBytes              // the expression is inside base64, where Flux does not look
	SkippedOptOut               // the object opted out, and has an expression in its name
	SkippedNoVars               // there are no variables, so Flux does not substitute at all
)

// Fails reports whether the cause fails the Kustomization by itself.
func (c Cause) Fails() bool { return c <= BreaksYAML }

// A Problem is an expression that did not give what its author meant. It holds
// values, so it must not be shown as it is if they came from a Secret.
type Problem struct {
	Cause      Cause
	Path       object.Path // of the field, before substitution
	Expression string      // the one at fault, or the field's first
	Variables  []string    // the one at fault, or all that the field reads
	Meant      string      // the field's text with the values put in as they are
	Got        string      // what Flux makes of it, as JSON; or the parser's complaint
}

// A site is a string field that holds a dollar.
type site struct {
	path        object.Path
	text        string
	expressions []Expression // without the escaped ones
	variables   []string
	meant       string
	broken      bool // an expression does not parse
}

func findSites(fields map[string]any) []site {
	var sites []site
	object.Leaves(fields, func(at object.Path, leaf any) {
		if text, _ := leaf.(string); strings.Contains(text, "${") || strings.Contains(text, "$$") {
			sites = append(sites, site{path: slices.Clone(at), text: text, expressions: live(text)})
		}
	})
	return sites
}

// dollarKeys calls visit for each map key that holds a dollar.
func dollarKeys(at object.Path, value any, visit func(at object.Path, key string)) {
	switch container := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			if strings.Contains(key, "$") {
				visit(at.Child(key), key)
			}
			dollarKeys(append(at, key), container[key], visit)
		}
	case []any:
		for i, item := range container {
			dollarKeys(append(at, fmt.Sprint(i)), item, visit)
		}
	}
}

func hasDollarKey(fields map[string]any) (found bool) {
	dollarKeys(nil, fields, func(object.Path, string) { found = true })
	return found
}

func (s *Substitution) undefinedInKeys(fields map[string]any) (problems []Problem) {
	dollarKeys(nil, fields, func(at object.Path, key string) {
		problems = append(problems, s.evaluate(&site{path: at, text: key, expressions: live(key)})...)
	})
	return problems
}

// evaluate works out what the author of a field meant, and what is wrong with
// its expressions taken one by one.
func (s *Substitution) evaluate(site *site) (problems []Problem) {
	report := func(cause Cause, e Expression, got string, variables ...string) {
		again := slices.ContainsFunc(problems, func(p Problem) bool {
			return p.Cause == cause && p.Expression == e.Text
		})
		if !again {
			problems = append(problems, Problem{
				Cause: cause, Path: site.path, Expression: e.Text, Variables: variables, Got: got,
			})
		}
	}
	for _, e := range site.expressions {
		found, err := uses(e.Text)
		if err != nil {
			site.broken = true
			report(BadExpression, e, err.Error())
		}
		for _, u := range found {
			if !slices.Contains(site.variables, u.name) {
				site.variables = append(site.variables, u.name)
			}
			switch value, set := s.Lookup(u.name); {
			case s.Typed == nil && strings.Contains(strings.Trim(value, "\r\n"), "\n"):
				report(LostNewline, e, "", u.name)
			case set || u.hasDefault || s.Open && ValidName(u.name):
			case s.Strict:
				report(Undefined, e, "", u.name)
			default:
				report(Emptied, e, "", u.name)
			}
		}
	}
	site.meant, _, _ = s.Expand(site.text)
	return problems
}

func (site site) problem(cause Cause, got string) Problem {
	p := Problem{
		Cause: cause, Path: site.path, Variables: site.variables, Meant: site.meant, Got: got, Expression: "$$",
	}
	if len(site.expressions) > 0 {
		p.Expression = site.expressions[0].Text
	}
	return p
}

// insideWord matches a doubled dollar that no author meant as an escape: one
// inside a password, say. "$$HOME" and "$$(…)" are escapes of a sort.
var insideWord = regexp.MustCompile(`[[:alnum:]]\$\$($|[^{($[:alpha:]_0-9])`)

// compare reports how the field that Flux ends up with differs from what was
// meant.
func (s *Substitution) compare(site site, result map[string]any) []Problem {
	got, found := object.Get(result, site.path...)
	text, isString := got.(string)
	switch {
	case !found || site.broken:
		return nil
	case isString && len(site.expressions) == 0 && insideWord.MatchString(site.text):
		return []Problem{site.problem(LostDollar, "")}
	case isString && (text == site.meant || text == strings.TrimSpace(site.meant) || isQuoted(site.meant)):
		return nil
	}
	asJSON, _ := object.EncodeJSON(got)
	if isString {
		return []Problem{site.problem(Mangled, string(asJSON))}
	}
	return []Problem{site.problem(Retyped, string(asJSON))}
}

func isQuoted(text string) bool {
	return len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'')
}

func hasSyntaxProblem(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return p.Cause == BadExpression })
}

// blame finds the fields that break the document, by substituting each alone.
func (s *Substitution) blame(fields map[string]any, sites []site, whole error) (problems []Problem) {
	if _, pastLimit := errors.AsType[*limit.Error](whole); !pastLimit {
		for _, site := range sites {
			if _, _, err := s.applyToText(alone(fields, site.path).(map[string]any)); err != nil {
				problems = append(problems, site.problem(BreaksYAML, err.Error()))
			}
		}
	}
	if len(problems) == 0 {
		problems = append(problems, Problem{Cause: BreaksYAML, Got: whole.Error()})
	}
	return problems
}

// alone returns value cut down to the one field, at the same depth, so that its
// text is folded and quoted as it is in the whole.
func alone(value any, at object.Path) any {
	if len(at) == 0 {
		return value
	}
	inner, _ := object.Get(value, at[0])
	if _, isList := value.([]any); isList {
		return []any{alone(inner, at[1:])}
	}
	return map[string]any{at[0]: alone(inner, at[1:])}
}

// salvage substitutes all but the fields that Flux fails on.
func (s *Substitution) salvage(fields map[string]any, sites []site, problems []Problem) map[string]any {
	rest := runtime.DeepCopyJSON(fields)
	for _, p := range problems {
		if (p.Cause == BadExpression || p.Cause == BreaksYAML) && len(p.Path) > 0 {
			object.Set(rest, p.Path, s.placeholder(strings.Join(p.Variables, "-")))
		}
	}
	if result, _, err := s.applyToText(rest); err == nil {
		return result
	}
	for _, site := range sites {
		object.Set(rest, site.path, s.placeholder(strings.Join(site.variables, "-")))
	}
	return rest
}

// Check returns what is wrong with the expressions of a text, taken one by one.
func (s *Substitution) Check(text string) []Problem {
	problems := s.evaluate(&site{text: text, expressions: live(text)})
	return slices.DeleteFunc(problems, func(p Problem) bool { return p.Cause == LostNewline })
}

// Compare returns how the fields of an object differ from what was meant, once
// its text has been substituted in by other means. A nil result did not parse.
func (s *Substitution) Compare(fields, result map[string]any) (problems []Problem) {
	for _, site := range findSites(fields) {
		s.evaluate(&site)
		site.meant, _, _ = s.ExpandVerbatim(site.text)
		if result != nil {
			problems = append(problems, s.compare(site, result)...)
		} else if _, _, err := s.applyToText(alone(fields, site.path).(map[string]any)); err != nil && !site.broken {
			problems = append(problems, site.problem(BreaksYAML, err.Error()))
		}
	}
	return problems
}

// live returns the expressions of a text that are not escaped.
func live(text string) []Expression {
	return slices.DeleteFunc(Expressions(text), func(e Expression) bool { return e.Escaped })
}
