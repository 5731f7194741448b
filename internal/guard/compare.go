package guard

import (
	"errors"
	"reflect"

	"github.com/preflux/preflux/internal/plaintemplate"
)

// equal is the built-in eq, with a check. That prints the values that it cannot
// compare, and printing a map that holds itself overflows the stack.
func (g *Guard) equal(a any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, errors.New("missing argument for comparison")
	}
	for _, b := range others {
		if same, err := g.same(a, b); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func (g *Guard) same(a, b any) (bool, error) {
	switch a.(type) {
	case string, bool, int, int64, float64:
		if reflect.TypeOf(a) == reflect.TypeOf(b) {
			return a == b, nil
		}
	}
	if a != nil && b != nil {
		must(g.Weigh([]any{a, b}))
	}
	return plaintemplate.Compare("eq", a, b)
}

func (g *Guard) unequal(a, b any) (bool, error) {
	same, err := g.same(a, b)
	return !same, err
}
