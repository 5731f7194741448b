package plaintemplate

import (
	"reflect"
	"strings"
	"sync"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
)

// given is what a command passes to the function or method that it begins with.
type given struct {
	nodes   []parse.Node
	piped   any // the result of the command before, which comes last
	isPiped bool
}

func (g *given) count() int {
	if g.isPiped {
		return len(g.nodes) + 1
	}
	return len(g.nodes)
}

func (f *frame) pipeline(pipe *parse.PipeNode, dot any) (value any) {
	if pipe == nil {
		return nil
	}
	for i, command := range pipe.Cmds {
		value = f.operand(command.Args[0], dot, &given{nodes: command.Args[1:], piped: value, isPiped: i > 0})
		if _, isNull := value.(null); isNull {
			value = nil
		}
	}
	for _, declared := range pipe.Decl {
		if pipe.IsAssign {
			f.variable(declared.Ident[0]).value = value
		} else {
			f.variables = append(f.variables, variable{declared.Ident[0], value})
		}
	}
	return value
}

func (f *frame) operand(node parse.Node, dot any, with *given) any {
	switch node := node.(type) {
	case *parse.IdentifierNode:
		return f.call(f.function(node.Ident), dot, with)
	case *parse.FieldNode:
		return f.fields(dot, node.Ident, dot, with)
	case *parse.VariableNode:
		return f.fields(f.variable(node.Ident[0]).value, node.Ident[1:], dot, with)
	case *parse.ChainNode:
		return f.fields(f.operand(node.Node, dot, &given{}), node.Field, dot, with)
	}
	declineUnless(with.count() == 0)
	switch node := node.(type) {
	case *parse.PipeNode:
		return f.pipeline(node, dot)
	case *parse.DotNode:
		return dot
	case *parse.StringNode:
		return node.Text
	case *parse.BoolNode:
		return node.True
	case *parse.NumberNode:
		return untypedNumber(node)
	}
	panic(ErrDeclined)
}

// untypedNumber takes only what is written in decimal digits.
func untypedNumber(node *parse.NumberNode) any {
	switch strings.Trim(node.Text, "-0123456789") {
	case "":
		declineUnless(node.IsInt && int64(int(node.Int64)) == node.Int64)
		return int(node.Int64)
	case ".":
		return node.Float64
	}
	panic(ErrDeclined)
}

// fields follows a chain of names, and passes the arguments to the last.
func (f *frame) fields(value any, names []string, dot any, with *given) any {
	if len(names) == 0 {
		declineUnless(with.count() == 0)
		return value
	}
	last := len(names) - 1
	for _, name := range names[:last] {
		value = f.field(value, name, dot, &given{})
	}
	return f.field(value, names[last], dot, with)
}

var methodsOfValues = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for method := range reflect.TypeFor[common.Values]().Methods() {
		names[method.Name] = true
	}
	return names
})

func (f *frame) field(owner any, name string, dot any, with *given) any {
	switch owner := owner.(type) {
	case nil:
		return nil
	case map[string]any:
		declineUnless(with.count() == 0)
		return held(owner[name])
	case common.Values:
		if with.count() == 0 && !methodsOfValues()[name] {
			return held(owner[name])
		}
	}
	return f.reflectedField(reflect.Indirect(reflected(owner)), name, dot, with)
}

func (f *frame) reflectedField(owner reflect.Value, name string, dot any, with *given) any {
	declineUnless(owner.IsValid() && owner.Kind() != reflect.Interface && owner.Kind() != reflect.Pointer)
	receiver := owner
	if owner.CanAddr() {
		receiver = owner.Addr()
	}
	if method := receiver.MethodByName(name); method.IsValid() {
		return f.call(newFunction(method.Interface()), dot, with)
	}
	declineUnless(with.count() == 0)
	if owner.Kind() == reflect.Struct {
		field := owner.FieldByName(name)
		declineUnless(field.IsValid() && field.CanInterface())
		return unreflected(field)
	}
	return mapItem(owner, name)
}

func mapItem(fields reflect.Value, key string) any {
	declineUnless(fields.Kind() == reflect.Map && fields.Type().Key() == stringType)
	if item := fields.MapIndex(reflect.ValueOf(key)); item.IsValid() {
		return unreflected(item)
	}
	return unreflected(reflect.Zero(fields.Type().Elem()))
}
