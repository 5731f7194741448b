// Package plaintemplate runs parsed templates as text/template does with missingkey=zero, but
// without reflection for the maps, lists and functions that charts mostly use.
//
// Make a [Runner] and call [Runner.Execute]. It either prints exactly what text/template would, or
// declines. It declines whatever is rare, and every failure, so the wording of errors stays the
// library's. The caller then has to start again with fresh data, since templates modify theirs.
//
// Templates take about half the time this way, which is a tenth of a run from an empty cache.
package plaintemplate

import (
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"text/template"
	"text/template/parse"
)

// ErrDeclined says that the template has to be run by text/template.
var ErrDeclined = errors.New("the template needs text/template")

// deepestCall is far below the depth at which text/template refuses the template action.
const deepestCall = 1000

// A Runner runs templates for one goroutine. A template's function may call it again.
type Runner struct {
	find      func(name string) any
	functions map[string]*function

	// These are stacks, which all the running templates share.
	variables []variable
	arguments []any
}

type variable struct {
	name  string
	value any
}

// NewRunner returns a runner that asks find, once for each name, for the templates' functions.
// find returns nil for a function that is built into text/template.
func NewRunner(find func(name string) any) *Runner {
	return &Runner{find: find, functions: map[string]*function{}}
}

// Execute is t.Execute, though it ignores the functions and options that t was given.
// Its only error is [ErrDeclined], after which the runner is of no more use.
func (r *Runner) Execute(t *template.Template, out io.Writer, data any) (err error) {
	defer func() {
		if recover() != nil {
			err = ErrDeclined
		}
	}()
	r.run(t, out, data, 0)
	return nil
}

// decline ends the run.
func decline() { panic(ErrDeclined) }

// declineUnless ends the run if something is not as it usually is.
func declineUnless(isUsual bool) {
	if !isUsual {
		decline()
	}
}

// A frame is one running template.
type frame struct {
	*Runner
	template *template.Template
	out      io.Writer
	first    int // its first variable, which is $
	depth    int
}

func (r *Runner) run(t *template.Template, out io.Writer, dot any, depth int) {
	declineUnless(t != nil && t.Tree != nil && depth < deepestCall)
	f := frame{Runner: r, template: t, out: out, first: len(r.variables), depth: depth}
	r.variables = append(r.variables, variable{"$", dot})
	f.list(t.Root, dot)
	r.variables = r.variables[:f.first]
}

// A jump says how a list of nodes has ended.
type jump uint8

const (
	noJump jump = iota
	breakLoop
	continueLoop
)

func (f *frame) list(list *parse.ListNode, dot any) jump {
	if list == nil {
		return noJump
	}
	for _, node := range list.Nodes {
		if jumped := f.statement(node, dot); jumped != noJump {
			return jumped
		}
	}
	return noJump
}

func (f *frame) statement(node parse.Node, dot any) jump {
	switch node := node.(type) {
	case *parse.TextNode:
		_, err := f.out.Write(node.Text)
		declineUnless(err == nil)
	case *parse.ActionNode:
		value := f.pipeline(node.Pipe, dot)
		if len(node.Pipe.Decl) == 0 {
			declineUnless(printTo(f.out, value) == nil)
		}
	case *parse.IfNode:
		return f.branch(&node.BranchNode, dot)
	case *parse.WithNode:
		return f.branch(&node.BranchNode, dot)
	case *parse.RangeNode:
		return f.loop(node, dot)
	case *parse.TemplateNode:
		f.run(f.template.Lookup(node.Name), f.out, f.pipeline(node.Pipe, dot), f.depth+1)
	case *parse.BreakNode:
		return breakLoop
	case *parse.ContinueNode:
		return continueLoop
	default:
		decline()
	}
	return noJump
}

// branch runs an if or a with.
func (f *frame) branch(node *parse.BranchNode, dot any) jump {
	outer := len(f.variables)
	value, chosen := f.pipeline(node.Pipe, dot), node.ElseList
	if isTrue(value) {
		chosen = node.List
		if node.NodeType == parse.NodeWith {
			dot = value
		}
	}
	jumped := f.list(chosen, dot)
	f.variables = f.variables[:outer]
	return jumped
}

func (f *frame) loop(node *parse.RangeNode, dot any) jump {
	outer := len(f.variables)
	count, entry := entriesOf(f.pipeline(node.Pipe, dot), len(node.Pipe.Decl))
	jumped := noJump
	if count == 0 {
		jumped = f.list(node.ElseList, dot)
		declineUnless(jumped != breakLoop) // text/template ends this loop, and not the one around it.
	}
	inner := len(f.variables)
	for i := range count {
		key, item := entry(i)
		switch names := node.Pipe.Decl; len(names) {
		case 1:
			f.variable(names[0].Ident[0]).value = item
		case 2:
			declineUnless(names[0].Ident[0] != names[1].Ident[0])
			f.variable(names[0].Ident[0]).value = key
			f.variable(names[1].Ident[0]).value = item
		}
		ended := f.list(node.List, item)
		f.variables = f.variables[:inner]
		if ended == breakLoop {
			break
		}
	}
	f.variables = f.variables[:outer]
	return jumped
}

// entriesOf returns how often a range with so many variables runs, and each turn's key and item.
func entriesOf(value any, variables int) (count int, entry func(i int) (key, item any)) {
	if fields, isMap := asMap(value); isMap {
		// What the loop does to the map does not change its turns.
		keys := slices.AppendSeq(make([]string, 0, len(fields)), maps.Keys(fields))
		slices.Sort(keys)
		items := make([]any, len(keys))
		for i, key := range keys {
			items[i] = held(fields[key])
		}
		return len(keys), func(i int) (any, any) { return keys[i], items[i] }
	}
	switch value := value.(type) {
	case nil:
		return 0, nil
	case []any:
		return len(value), func(i int) (any, any) { return i, held(value[i]) }
	case int:
		declineUnless(variables < 2)
		return max(value, 0), func(i int) (any, any) { return nil, i }
	}
	other := reflected(value)
	if other.Kind() == reflect.Slice {
		return other.Len(), func(i int) (any, any) { return i, unreflected(other.Index(i)) }
	}
	declineUnless(other.Kind() == reflect.Map && other.Type().Key() == stringType)
	fields := make(map[string]any, other.Len())
	for key, item := range other.Seq2() {
		fields[key.String()] = unreflected(item)
	}
	return entriesOf(fields, variables)
}

func (f *frame) variable(name string) *variable {
	for i := len(f.variables) - 1; i >= f.first; i-- {
		if f.variables[i].name == name {
			return &f.variables[i]
		}
	}
	panic(ErrDeclined)
}
