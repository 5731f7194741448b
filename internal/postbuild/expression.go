package postbuild

import (
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/envsubst/parse"
)

// An Expression is one ${…} in a text.
type Expression struct {
	Start, End int    // byte offsets; Start is at the first of the dollars before the brace
	Text       string // from the last dollar on
	Escaped    bool   // written $${…}, so Flux leaves it, less one dollar
}

// Expressions finds the outermost expressions of a text. One that is never
// closed runs to the end of its line.
func Expressions(text string) []Expression {
	var found []Expression
	for at := 0; ; {
		i := strings.Index(text[at:], "${")
		if i < 0 {
			return found
		}
		dollar := at + i
		start := at + len(strings.TrimRight(text[at:dollar], "$"))
		escaped := (dollar-start)%2 == 1
		at = dollar + 2
		if !escaped {
			at = closingBrace(text, at)
		}
		found = append(found, Expression{Start: start, End: at, Text: text[dollar:at], Escaped: escaped})
	}
}

func closingBrace(text string, from int) int {
	for i, depth := from, 1; i < len(text); i++ {
		switch {
		case text[i] == '{' && text[i-1] == '$':
			depth++
		case text[i] == '}' && depth == 1:
			return i + 1
		case text[i] == '}':
			depth--
		}
	}
	line, _, _ := strings.Cut(text[from:], "\n")
	return from + len(line)
}

// A use is one lookup of a variable.
type use struct {
	name       string
	hasDefault bool
}

// uses lists the lookups that evaluating text makes, in the order that envsubst
// makes them: an expression's arguments come before its own variable.
func uses(text string) ([]use, error) {
	parsed, err := parse.Parse(text)
	if err != nil {
		return nil, err
	}
	return usesIn(parsed.Root), nil
}

func usesIn(root parse.Node) (found []use) {
	var walk func(parse.Node)
	walk = func(node parse.Node) {
		switch node := node.(type) {
		case *parse.ListNode:
			for _, item := range node.Nodes {
				walk(item)
			}
		case *parse.FuncNode:
			for _, argument := range node.Args {
				walk(argument)
			}
			found = append(found, use{node.Param, defaultOperator.MatchString(node.Name)})
		}
	}
	walk(root)
	return found
}

// Names returns the variables that an expression reads, or nil if it does not
// parse.
func (e Expression) Names() []string {
	found, _ := uses(e.Text)
	var names []string
	for _, u := range found {
		names = append(names, u.name)
	}
	return names
}

var (
	defaultOperator = regexp.MustCompile(`^:?[-+=?]$`)
	namePattern     = regexp.MustCompile(`^[_[:alpha:]][_[:alpha:][:digit:]]*$`)
)

// ValidName reports whether Flux accepts a variable's name. One that it does
// not accept fails the Kustomization, used or not.
func ValidName(name string) bool { return namePattern.MatchString(name) }

// QuoteVariable is the one that [Quoted] uses, and that nobody is to set.
const QuoteVariable = "quote"

// Quoted returns a text with an expression at each end that gives the quote. The
// quotes then reach Flux's parser, whatever kustomize does to the text before.
func Quoted(text string, quote rune) string {
	expression := "${" + QuoteVariable + ":=" + string(quote) + "}"
	return expression + text + expression
}
