package apiserver

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

// A report collects the problems of one object.
type report struct {
	secret bool
	// placeholders are those of the object. No problem may rest on one.
	placeholders object.Placeholders
	problems     []Problem
	// explained holds the problem that accounts for an absent field, so that
	// several rules do not report one cause.
	explained map[string]int
}

// A node is a field of the object under test, which may be absent.
type node struct {
	*report
	parent *node
	step   string
	value  any
}

// get returns what the steps lead to.
func (n *node) get(steps ...string) *node {
	for _, step := range steps {
		value, _ := object.Get(n.value, step)
		n = &node{report: n.report, parent: n, step: step, value: value}
	}
	return n
}

// children yields a list's items in order, or a map's entries by key.
func (n *node) children() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		switch container := n.value.(type) {
		case []any:
			for i, item := range container {
				if !yield(&node{report: n.report, parent: n, step: strconv.Itoa(i), value: item}) {
					return
				}
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(container)) {
				if !yield(&node{report: n.report, parent: n, step: key, value: container[key]}) {
					return
				}
			}
		}
	}
}

func (n *node) path() object.Path {
	var at object.Path
	for ; n.parent != nil; n = n.parent {
		at = append(at, n.step)
	}
	slices.Reverse(at)
	return at
}

func (n *node) root() *node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

func (n *node) text() string {
	text, _ := n.value.(string)
	return text
}

func (n *node) length() int {
	return len(object.List(n.value)) + len(object.Map(n.value))
}

// set reports whether the field is there, as a Go type would see it.
func (n *node) set() bool {
	list, isList := n.value.([]any)
	return n.value != nil && n.value != "" && (!isList || len(list) > 0)
}

// unknown reports whether the field, its key or what holds it is a placeholder.
func (n *node) unknown() bool {
	for ; n != nil; n = n.parent {
		if len(n.placeholders.Within(n.text())) > 0 || n.placeholders.In(n.step) {
			return true
		}
	}
	return false
}

// holdsUnknown is like unknown, but also looks inside the field.
func (n *node) holdsUnknown() bool {
	return n.unknown() || n.placeholders.Inside(n.value)
}

// refuse reports a problem, unless the field is unknown. The message goes on
// from the field's path. The result, which may be discarded, takes a hint.
func (n *node) refuse(format string, args ...any) *Problem {
	if n.unknown() {
		return &Problem{}
	}
	return n.insist(format, args...)
}

// insist is like refuse, for a problem that does not depend on the field's value.
func (n *node) insist(format string, args ...any) *Problem {
	if n.value == nil {
		for absent := n; absent != nil && absent.value == nil; absent = absent.parent {
			if i, found := n.explained[absent.path().String()]; found {
				// The field is missed however the object is applied.
				n.problems[i].ServerSideOnly = false
				return &Problem{}
			}
		}
		n.explain(len(n.problems))
	}
	at, subject := n.path(), "the object"
	if len(at) > 0 {
		subject = at.String()
	}
	n.problems = append(n.problems, Problem{Path: at, Message: subject + " " + fmt.Sprintf(format, args...)})
	return &n.problems[len(n.problems)-1]
}

func (n *node) explain(problem int) {
	if n.explained == nil {
		n.explained = map[string]int{}
	}
	n.explained[n.path().String()] = problem
}

// reject is like refuse, and says what the value is.
func (n *node) reject(format string, args ...any) *Problem {
	if shown := n.shown(); shown != "" {
		return n.refuse("is %s, but %s", shown, fmt.Sprintf(format, args...))
	}
	return n.refuse(format, args...)
}

func (n *node) isSecretData() bool {
	at := n.path()
	return n.secret && len(at) > 0 && (at[0] == "data" || at[0] == "stringData")
}

func (n *node) isScalar() bool {
	switch n.value.(type) {
	case nil, map[string]any, []any:
		return false
	}
	return true
}

// shown returns a scalar for a message, or "". A string is shown whole and
// unescaped or not at all, so that a caller can still find and mask a secret
// that was substituted into it.
func (n *node) shown() string {
	if n.isSecretData() {
		return ""
	}
	const longest = 100
	switch value := n.value.(type) {
	case string:
		if quoted := strconv.Quote(value); len(value) <= longest && len(quoted) == len(value)+2 {
			return quoted
		}
	case int64, float64, bool:
		return fmt.Sprint(value)
	}
	return ""
}

func (n *node) required() *node {
	switch {
	case n.value == nil:
		n.refuse("is required")
	case !n.set():
		n.refuse("must not be empty")
	}
	return n
}

func (n *node) unsupported(values []string) {
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	problem := n.reject("must be %s", listed(values, "or"))
	if meant := near.Typo(n.text(), values); meant != "" {
		problem.Hint = "did you mean " + meant + "?"
	}
}

// listed writes words as in "a, b or c".
func listed(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}
