// Package postbuild applies a Flux Kustomization's spec.postBuild to the
// objects that kustomize built.
//
// Fill in a [Substitution] and call [Substitution.Apply] on each object.
//
// Flux substitutes into YAML text and parses the result, so a value can change
// type or break the document. Apply does the same and reports it; repairing it
// would hide a failure that the cluster will still have.
package postbuild

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// OptOut is the label or annotation that, set to "disabled", leaves an object
// as it is.
const OptOut = "kustomize.toolkit.fluxcd.io/substitute"

// A Substitution is a set of variables and the way to apply them.
type Substitution struct {
	// Lookup returns a variable's value as its source holds it, newlines too.
	Lookup func(name string) (value string, set bool)
	// Open says that a source with unknown keys may set any other variable.
	Open   bool
	Strict bool
	// Typed, if set, substitutes inside parsed scalars instead of in text. It
	// says whether a field that is a whole expression is to be read as YAML.
	Typed  func(fields map[string]any, at object.Path, value string) bool
	Limits limit.Limits
	// Issued collects the placeholders that were put in place of values.
	Issued object.Placeholders
}

func (s *Substitution) placeholder(name string) string {
	placeholder := object.Placeholder(name)
	if !s.Issued.Is(placeholder) {
		s.Issued = s.Issued.With(placeholder)
	}
	return placeholder
}

// OptedOut reports whether an object asks to be left alone.
func OptedOut(fields map[string]any) bool {
	return object.String(fields, "metadata", "annotations", OptOut) == "disabled" ||
		object.String(fields, "metadata", "labels", OptOut) == "disabled"
}

// Apply returns the object after substitution, and what went wrong or changed
// on the way. It may reuse fields. Where Flux would fail, the result has a
// placeholder, so that the rest of the object can still be looked at.
func (s *Substitution) Apply(fields map[string]any) (map[string]any, []Problem) {
	sites := findSites(fields)
	if len(sites) == 0 && !hasDollarKey(fields) && (s.Typed != nil || !isFragile(fields)) {
		return throughFloats(fields).(map[string]any), nil
	}
	var problems []Problem
	for i := range sites {
		problems = append(problems, s.evaluate(&sites[i])...)
	}
	if s.Typed != nil {
		problems = append(problems, s.undefinedInKeys(fields)...)
		return s.applyTyped(fields, sites), problems
	}
	result, unset, err := s.applyToText(fields)
	if err != nil {
		if !hasSyntaxProblem(problems) {
			problems = append(problems, s.blame(fields, sites, err)...)
		}
		return s.salvage(fields, sites, problems), problems
	}
	for _, site := range sites {
		problems = append(problems, s.compare(site, result)...)
	}
	return result, settle(append(problems, s.undefinedInKeys(fields)...), unset)
}

// settle makes the failures agree with those of the whole text, which is what Flux
// reads. An expression can read otherwise there, once it is quoted or folded.
func settle(problems []Problem, unset []string) []Problem {
	problems = slices.DeleteFunc(problems, func(p Problem) bool {
		return p.Cause == BadExpression || p.Cause == Undefined && !slices.Contains(unset, p.Variables[0])
	})
	if len(unset) > 0 && !slices.ContainsFunc(problems, func(p Problem) bool { return p.Cause == Undefined }) {
		problems = append(problems, Problem{Cause: Undefined, Expression: "${" + unset[0] + "}", Variables: unset[:1]})
	}
	return problems
}

var errNotAnObject = errors.New("the result is not a map")

// applyToText is Flux's own sequence. See SubstituteVariables in
// fluxcd/pkg/kustomize.
func (s *Substitution) applyToText(fields map[string]any) (result map[string]any, unset []string, err error) {
	before, err := object.EncodeYAML(fields)
	if err != nil {
		return nil, nil, err
	}
	after, unset, err := s.Expand(string(before))
	if err != nil {
		return nil, nil, err
	}
	if err := s.Limits.CheckYAML("the substituted object", []byte(after)); err != nil {
		return nil, nil, err
	}
	value, err := object.DecodeYAML([]byte(after))
	if err != nil {
		return nil, nil, err
	}
	result, ok := throughFloats(value).(map[string]any)
	if !ok {
		return nil, nil, errNotAnObject
	}
	if isFragile(result) {
		result, err = readBack(result)
	}
	return result, unset, err
}

// isFragile reports whether a value has a string that kustomize may not read as
// it printed it.
func isFragile(value any) bool {
	switch value := value.(type) {
	case string:
		return !plainyaml.Survives(value) || strings.Contains(value, "\n") && strings.ContainsAny(value[:1], " \t\n")
	case []any:
		return slices.ContainsFunc(value, isFragile)
	case map[string]any:
		for key, item := range value {
			if key == "<<" || isFragile(key) || isFragile(item) {
				return true
			}
		}
	}
	return false
}

// readBack hands the substituted object to kustomize and takes it out again, as
// Flux does.
func readBack(fields map[string]any) (result map[string]any, err error) {
	var node kyaml.RNode
	data, err := object.EncodeJSON(fields)
	if err == nil {
		err = node.UnmarshalJSON(data)
	}
	if err == nil {
		data, err = node.MarshalJSON()
	}
	if err == nil {
		err = kjson.Unmarshal(data, &result)
	}
	return result, err
}

// Expand substitutes into text as Flux does. A variable that strict mode would
// refuse becomes a placeholder, and is returned in unset.
func (s *Substitution) Expand(text string) (result string, unset []string, err error) {
	// Flux deletes every newline, not just a trailing one, so a PEM block
	// arrives as one line. See LoadVariables in fluxcd/pkg/kustomize.
	return s.expand(text, func(value string) string { return strings.ReplaceAll(value, "\n", "") })
}

// ExpandVerbatim is [Substitution.Expand] with values as they are, as the flux
// envsubst command has them.
func (s *Substitution) ExpandVerbatim(text string) (result string, unset []string, err error) {
	return s.expand(text, func(value string) string { return value })
}

func (s *Substitution) expand(
	text string, prepare func(value string) string,
) (result string, unset []string, err error) {
	parsed, err := parse.Parse(text)
	if err != nil {
		return "", nil, err
	}
	if err := s.Limits.CheckFile("the substituted object", int64(s.largest(parsed.Root))); err != nil {
		return "", nil, err
	}
	defer func() {
		// A length such as that of ${A:1:9223372036854775807} overflows in envsubst.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an expression cannot be evaluated: %v", cause)
		}
	}()
	pending := usesIn(parsed.Root)
	result, err = envsubst.Eval(text, func(name string) (string, bool) {
		current := pending[0]
		pending = pending[1:]
		switch value, set := s.Lookup(name); {
		case set || current.hasDefault:
			return prepare(value), true
		case s.Open && ValidName(name):
			return s.placeholder(name), true
		case s.Strict:
			unset = append(unset, name)
			return s.placeholder(name), true
		}
		return "", true
	})
	return result, unset, err
}

// largest returns a bound on the size of what a node gives. Replacements inside
// replacements multiply it.
func (s *Substitution) largest(node parse.Node) (size float64) {
	switch node := node.(type) {
	case *parse.TextNode:
		size = float64(len(node.Value))
	case *parse.ListNode:
		for _, item := range node.Nodes {
			size += s.largest(item)
		}
	case *parse.FuncNode:
		value, _ := s.Lookup(node.Param)
		size = float64(len(value))
		for i, argument := range node.Args {
			times := 1
			if node.Name == "//" && i == 1 {
				times = len(value) + 1
				if sought, isText := node.Args[0].(*parse.TextNode); isText && !strings.Contains(value, "\n") {
					times = strings.Count(value, sought.Value)
				}
			}
			size += float64(max(times, 1)) * s.largest(argument)
		}
	}
	return min(size, 1<<62)
}

// throughFloats rounds integers as Flux does by reading the substituted object
// back with every number as a float64.
func throughFloats(value any) any {
	const exact = 1 << 53
	switch typed := value.(type) {
	case map[string]any:
		for key, item := range typed {
			typed[key] = throughFloats(item)
		}
	case []any:
		for i, item := range typed {
			typed[i] = throughFloats(item)
		}
	case int64:
		if typed > exact || typed < -exact {
			rounded, err := strconv.ParseInt(strconv.FormatFloat(float64(typed), 'f', -1, 64), 10, 64)
			if err != nil {
				return math.Copysign(1<<63, float64(typed))
			}
			return rounded
		}
	}
	return value
}
