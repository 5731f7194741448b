package apiserver

import (
	"context"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// checkRules runs the CEL rules of a field and of those inside it. Compiling is
// what takes time, so a field's rules wait until an object has that field.
func checkRules(n *node, s *shape) {
	if s == nil || s.custom == nil || !s.custom.ruled || n.value == nil || n.unknown() {
		return
	}
	for _, err := range evaluate(n, nil, s, func(rule apiextensionsv1.ValidationRule) bool {
		return !comparesWithOld(rule) || rule.OptionalOldSelf != nil && *rule.OptionalOldSelf
	}) {
		n.locate(err.Field).breaksRule("breaks a rule of its schema", s, err)
	}
	for child := range n.children() {
		checkRules(child, s.child(child.step))
	}
}

// breaksRule reports the failure of one of the rules of s.
func (n *node) breaksRule(predicate string, s *shape, err *field.Error) {
	problem := n.refuse("%s: %s", predicate, err.Detail)
	if rules, computed := computingRules(s.custom.rules, err.Detail); computed {
		problem.Computed = err.Detail
		problem.Uncomputed = "failed rule: " + strings.Join(rules, ", or ")
	}
}

// computingRules reports whether a message is none that the rules spell out, and
// returns the rules that it may then be from.
func computingRules(rules apiextensionsv1.ValidationRules, message string) (texts []string, computed bool) {
	for _, rule := range rules {
		if message == strings.TrimSpace(rule.Message) || message == "failed rule: "+strings.TrimSpace(rule.Rule) {
			return nil, false
		}
		texts = append(texts, strings.TrimSpace(rule.Rule))
	}
	return texts, true
}

func comparesWithOld(rule apiextensionsv1.ValidationRule) bool {
	return strings.Contains(rule.Rule, "oldSelf")
}

// evaluate runs those of a field's own rules that are wanted and read no placeholder.
func evaluate(n *node, old any, s *shape, wanted func(apiextensionsv1.ValidationRule) bool) field.ErrorList {
	if len(s.custom.rules) == 0 {
		return nil
	}
	unknown := map[string]bool{}
	unknownFields(n, s, unknown)
	unknownFields(&node{report: n.report, value: old}, s, unknown)
	var rules apiextensionsv1.ValidationRules
	selection := make([]byte, len(s.custom.rules))
	for i, rule := range s.custom.rules {
		if wanted(rule) && !reads(rule.Rule, unknown) {
			rules = append(rules, rule)
			selection[i] = 1
		}
	}
	if len(rules) == 0 {
		return nil
	}
	validator := s.custom.compiled.Get(string(selection), func() *cel.Validator {
		schema := *s.custom.schema
		schema.XValidations = rules
		return cel.NewValidator(&schema, s.custom.resource, celconfig.PerCallLimit)
	})
	errs, _ := validator.Validate(context.Background(), nil, nil, n.value, old, celconfig.RuntimeCELCostBudget)
	// A rule that does not compile is no fault of the object.
	return errs.Filter(func(err error) bool { return strings.Contains(err.Error(), "rule compile") })
}

// unknownFields collects the outermost named fields of a value that hold a
// placeholder, or "" if one is outside any.
func unknownFields(field *node, s *shape, names map[string]bool) {
	if !field.placeholders.Inside(field.value) {
		return
	}
	n := &node{report: field.report, value: field.value}
	if n.unknown() {
		names[""] = true
	}
	for child := range n.children() {
		switch {
		case s.fields[child.step] != nil:
			if child.holdsUnknown() {
				names[child.step] = true
			}
		case n.placeholders.In(child.step):
			names[""] = true
		case s.item != nil:
			unknownFields(child, s.item, names)
		}
	}
}

// presenceTest matches a use of a field that does not read its value.
var presenceTest = regexp.MustCompile(`\bhas\(\w+\.\w+\)`)

// reads reports whether a rule may read one of the fields.
func reads(rule string, fields map[string]bool) bool {
	if len(fields) == 0 {
		return false
	}
	rule = presenceTest.ReplaceAllString(rule, "")
	for name := range fields {
		if escaped, ok := apiservercel.Escape(name); strings.Contains(rule, name) ||
			ok && strings.Contains(rule, escaped) {
			return true
		}
	}
	return false
}
