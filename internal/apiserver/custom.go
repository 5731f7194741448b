package apiserver

import (
	"context"
	"regexp"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preflux/preflux/object"
)

// admit does to a custom resource what the server does before it validates it.
func admit(fields map[string]any, s *shape) {
	schema := s.custom.schema
	pruning.Prune(fields, schema, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, schema)
	defaulting.Default(fields, schema)
	if s.custom.whole.statusApart {
		delete(fields, "status")
	}
}

func checkCustom(root *node, s *shape) {
	fields := object.Map(root.value)
	for child := range root.children() {
		if child.step != "status" || !s.custom.whole.statusApart {
			checkNulls(child, s.child(child.step))
		}
	}
	admit(fields, s)
	if metadata := object.Map(fields, "metadata"); metadata["creationTimestamp"] == nil {
		delete(metadata, "creationTimestamp")
	}
	errs := validation.ValidateCustomResource(nil, fields, s.custom.whole.validator)
	errs = append(errs, objectmeta.Validate(context.Background(), nil, fields, s.custom.schema, false)...)
	before := len(root.problems)
	reportSchemaErrors(root, s, errs)
	found := root.problems[before:]
	slices.SortStableFunc(found, func(a, b Problem) int {
		return slices.Compare(a.Path.Child(a.Message), b.Path.Child(b.Message))
	})
	// Rules may take the schema for granted, so the server, too, stops here. An
	// absent field may have been reported earlier, as a typo or a null.
	if len(found) == 0 && !slices.ContainsFunc(errs, func(err *field.Error) bool {
		return root.locate(err.Field).value == nil
	}) {
		checkRules(root, s)
	}
}

// checkNulls refuses the nulls that any other way of writing an object has
// pruned: a server-side apply validates before it prunes.
func checkNulls(n *node, s *shape) {
	if s == nil || s.custom == nil || s.form == anyForm {
		return
	}
	if schema := s.custom.schema; n.value == nil && !schema.Nullable && schema.Default.Object == nil {
		n.wrongType(s.form).ServerSideOnly = object.Map(n.parent.value) != nil
	}
	if s.form >= listForm {
		for child := range n.children() {
			checkNulls(child, s.child(child.step))
		}
	}
}

// alternativesError matches how kube-openapi says that anyOf, oneOf, allOf or
// not failed. It adds the errors of the alternative that came closest.
var alternativesError = regexp.MustCompile(`^"(.*)" must (?:not )?validate .*\((anyOf|oneOf|allOf|not)\)`)

func reportSchemaErrors(root *node, s *shape, errs field.ErrorList) {
	var doubtful, explained []object.Path
	var plain field.ErrorList
	for _, err := range errs {
		match := alternativesError.FindStringSubmatch(err.Detail)
		if match == nil {
			plain = append(plain, err)
			continue
		}
		switch n := root.locate(match[1]); {
		case n.holdsUnknown():
			doubtful = append(doubtful, n.path())
		case match[2] != "allOf":
			explained = append(explained, n.path())
			n.refuse("%s", describeAlternatives(s.at(n.path()), match[2], object.Map(n.value)))
		}
	}
	for _, err := range plain {
		n := root.locate(err.Field)
		at := n.path()
		if !slices.ContainsFunc(doubtful, at.HasPrefix) &&
			(err.Type != field.ErrorTypeRequired ||
				!slices.ContainsFunc(explained, func(p object.Path) bool {
					return len(p)+1 == len(at) && at.HasPrefix(p)
				})) {
			reportSchemaError(n, s.at(at), err)
		}
	}
}

// describeAlternatives says what a map lacks. If it has begun on some alternatives, it names only those.
func describeAlternatives(s *shape, keyword string, fields map[string]any) string {
	var alternatives []structural.NestedValueValidation
	quantifier := "at least"
	if s.custom != nil && s.custom.schema.ValueValidation != nil {
		alternatives = s.custom.schema.ValueValidation.AnyOf
		if keyword == "oneOf" {
			alternatives, quantifier = s.custom.schema.ValueValidation.OneOf, "exactly"
		}
	}
	var names, met, begun []string
	for _, alternative := range alternatives {
		if len(alternative.Required) == 0 {
			continue
		}
		name := strings.Join(alternative.Required, " with ")
		names = append(names, name)
		lacking := slices.DeleteFunc(slices.Clone(alternative.Required), func(key string) bool {
			return fields[key] != nil
		})
		if len(lacking) == 0 {
			met = append(met, name)
		} else if len(lacking) < len(alternative.Required) {
			begun = append(begun, strings.Join(lacking, " with "))
		}
	}
	if keyword == "not" || len(names) == 0 || len(names) < len(alternatives) {
		return "has none of the forms that its schema allows"
	}
	switch {
	case len(met) > 1 && keyword == "oneOf":
		return "must set only one of " + listed(met, "and")
	case len(met) == 0 && len(begun) > 0:
		return "must also set " + listed(begun, "or")
	}
	return "must set " + quantifier + " one of " + listed(names, "or")
}

func reportSchemaError(n *node, s *shape, err *field.Error) {
	_, detail, inBody := strings.Cut(err.Detail, " in body ")
	switch {
	case err.Type == field.ErrorTypeRequired:
		n.refuse("is required")
	case err.Type == field.ErrorTypeNotSupported:
		if !n.holdsUnknown() {
			n.unsupported(supportedValues(err))
		}
	case err.Type == field.ErrorTypeTypeInvalid && s.form != anyForm && (n.value == nil || !s.form.takes(n.value)):
		n.wrongType(s.form)
	case err.Type == field.ErrorTypeTypeInvalid:
		// What follows the colon is the value, escaped.
		want, _, _ := strings.Cut(detail, ":")
		n.reject("%s", strings.Replace(want, "be of type", "have the format", 1))
	case inBody:
		problem := n.reject("%s", strings.Replace(detail, "should", "must", 1))
		if strings.Contains(detail, "ms|s|m|h") {
			problem.Hint = "write a duration such as 30s, 10m or 24h"
		}
	default:
		n.reject("%s", err.Detail)
	}
}
