package apiserver

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preflux/preflux/object"
)

// checkTypes does what server-side apply does before any validation: it refuses
// wrong types, undeclared fields and duplicates. A null fits everywhere.
func checkTypes(n *node, s *shape) {
	if n.value == nil || s.form == anyForm {
		return
	}
	if !s.form.takes(n.value) {
		n.wrongType(s.form)
		return
	}
	if text, isString := n.value.(string); isString {
		checkEncoding(n, s.form, text)
		return
	}
	for child := range n.children() {
		if declared := s.child(child.step); declared != nil {
			checkTypes(child, declared)
		} else if !n.placeholders.In(child.step) {
			problem := child.insist("is not a field of %s", object.String(n.root().value, "kind"))
			problem.Hint, problem.ServerSideOnly = "remove it, or indent it under the field that it belongs to", true
			if near, isOnly := s.nearest(child.step); near != "" {
				if isOnly {
					problem.Meant = near
				}
				problem.Hint = "did you mean " + near + "?"
				n.get(near).explain(len(n.problems) - 1)
			}
		}
	}
	if s.unique {
		checkDuplicates(n, s)
	}
}

func (f form) takes(value any) bool {
	switch value.(type) {
	case string:
		return f == stringForm || f == bytesForm || f == timeForm || f == intOrStringForm || f == quantityForm
	case int64:
		return f == integerForm || f == numberForm || f == intOrStringForm || f == quantityForm
	case float64:
		return f == numberForm || f == quantityForm
	case bool:
		return f == booleanForm
	case []any:
		return f == listForm
	}
	return f == mapForm
}

func (f form) String() string {
	return [...]string{
		anyForm: "anything", stringForm: "a string", bytesForm: "a string", timeForm: "a string",
		integerForm: "a whole number", numberForm: "a number", booleanForm: "a boolean",
		intOrStringForm: "a whole number or a string", quantityForm: "a quantity", listForm: "a list", mapForm: "a map",
	}[f]
}

// QuoteHint is the hint for a number or a boolean where a string is wanted.
const QuoteHint = "put the value in quotes"

// wrongType does not show the value: a secret that became a number may have
// changed, and could then not be masked.
func (n *node) wrongType(want form) *Problem {
	got, scalar := "a number", true
	switch n.value.(type) {
	case nil:
		got, scalar = "null", false
	case string:
		got = "a string"
	case float64:
		if want == integerForm || want == intOrStringForm {
			got = "a fraction"
		}
	case bool:
		got = "a boolean"
	case []any:
		got, scalar = "a list", false
	case map[string]any:
		got, scalar = "a map", false
	}
	problem := n.refuse("is %s, but must be %s", got, want)
	problem.WrongType = true
	_, notNumber := strconv.ParseFloat(n.text(), 64)
	switch {
	case n.value == nil:
		problem.Hint = "give it a value, or remove it"
	case scalar && (want == stringForm || want == bytesForm):
		problem.Hint = QuoteHint
	case (want == integerForm || want == numberForm) && notNumber == nil,
		want == booleanForm && (n.value == "true" || n.value == "false"):
		problem.Hint = "write the value without quotes"
	case want == listForm:
		problem.Hint = `begin each item with "- "`
	}
	return problem
}

// checkEncoding refuses a string that does not decode into its Go type.
func checkEncoding(n *node, f form, text string) {
	switch f {
	case bytesForm:
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			if problem := n.refuse("is not valid base64"); n.secret {
				problem.Hint = "encode the value in base64, or move it to stringData"
			}
		}
	case timeForm:
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			n.reject("must be a time such as 2030-01-02T15:04:05Z")
		}
	case quantityForm:
		if _, err := resource.ParseQuantity(strings.TrimSpace(text)); err != nil {
			n.reject("must be a quantity such as 500m, 2 or 128Mi")
		}
	}
}

func checkDuplicates(n *node, s *shape) {
	// Validation refuses duplicates in all other lists too.
	tolerated := s.item.name == "core/v1.ContainerPort" ||
		s.custom == nil && slices.Contains([]string{
			"env", "hostAliases", "imagePullSecrets", "secrets", "finalizers", "ownerReferences",
		}, n.step)
	first := make(map[string]string, n.length())
	for item := range n.children() {
		if item.value == nil && len(s.keys) > 0 {
			item.refuse("is null, but must be a map").Hint = "remove the empty item"
			continue
		}
		if len(s.keys) > 0 && object.Map(item.value) == nil {
			continue // reported as a wrong type
		}
		identity, complete := s.identity(item.value)
		switch earlier, seen := first[identity]; {
		case !complete:
			item.get(s.keys[0]).required()
		case n.placeholders.In(identity):
		case !seen:
			first[identity] = item.step
		case len(s.keys) == 0:
			problem := item.refuse("repeats item %s", earlier)
			problem.Hint, problem.ServerSideOnly = "remove one of them", tolerated
		default:
			shown := item.get(s.keys[0]).shown()
			if shown != "" {
				shown = " (" + shown + ")"
			}
			problem := item.refuse("has the same %s as item %s%s", listed(s.keys, "and"), earlier, shown)
			problem.Hint, problem.ServerSideOnly = "remove or change one of them", tolerated
		}
	}
}

// identity returns what tells an item of a list from the others, and whether
// it has any of its keys.
func (s *shape) identity(item any) (identity string, found bool) {
	if len(s.keys) == 0 {
		return fmt.Sprintf("%#v", item), true
	}
	for _, key := range s.keys {
		value, present := object.Get(item, key)
		if !present {
			value, present = s.defaults[key]
		}
		identity, found = identity+fmt.Sprintf("%#v,", value), found || present
	}
	return identity, found
}
