package guard

import (
	"io"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

const (
	// deepestTree bounds the nesting of blocks and parentheses in one template.
	deepestTree = 1000
	// stackPerLevel is how much nesting, summed over all running templates, each
	// unit of Limits.TemplateDepth allows. The default comes to some 100 MB of stack.
	stackPerLevel = 500
	// printCheck is the function that is planted before an action's result is printed.
	printCheck = "_printable"
)

// A planted check is a text node with no text. Executing it calls the writer,
// which costs far less than a function call by reflection. The array behind the
// empty slice tells entering a template from leaving it, and the slice's
// capacity is the template's nesting.
var enterMark, leaveMark [deepestTree + 2]byte

// Parse parses text into t, as t.Parse does, and plants checks in what it adds.
func (g *Guard) Parse(t *template.Template, text string) error {
	if err := g.CheckSource(text); err != nil {
		return err
	}
	if _, err := t.Parse(text); err != nil {
		return err
	}
	for _, defined := range t.Templates() {
		Plant(defined.Tree)
	}
	return nil
}

// CheckSource refuses text with so many blocks that, if they were nested, the
// parser would overflow the stack. It charges for the tree that parsing makes.
func (g *Guard) CheckSource(text string) error {
	const bytesPerAction = 256 // in a parsed tree
	actions := strings.Count(text, "{{") + strings.Count(text, "<<")
	if err := g.take(actions * bytesPerAction); err != nil {
		return err
	}
	most := g.limits.Nodes / 5
	if len(text) < 6*most {
		return nil
	}
	blocks := strings.Count(text, "if") + strings.Count(text, "with") + strings.Count(text, "range") +
		strings.Count(text, "block")
	if min(actions, blocks) > most {
		return g.refuse("max-nodes", "has a template with more than %d blocks", most)
	}
	return nil
}

// Plant adds checks to a tree, unless it has them. The tree prints and renders
// as before, may be shared between guards, and needs [Guard.Funcs] to run.
func Plant(tree *parse.Tree) {
	if tree == nil || parse.IsEmptyTree(tree.Root) || isPlanted(tree) {
		return
	}
	deepest := 1
	Walk(tree.Root, func(node parse.Node, depth int) {
		deepest = max(deepest, depth)
		switch node := node.(type) {
		case *parse.RangeNode:
			node.List.Nodes = slices.Insert(node.List.Nodes, 0, mark(nil))
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 && !printsText(node.Pipe) {
				check := parse.NewIdentifier(printCheck).SetPos(node.Pos)
				node.Pipe.Cmds = append(node.Pipe.Cmds, &parse.CommandNode{
					NodeType: parse.NodeCommand, Pos: node.Pos, Args: []parse.Node{check},
				})
			}
		}
	})
	weight := min(deepest, len(enterMark))
	tree.Root.Nodes = slices.Concat([]parse.Node{mark(enterMark[:0:weight])}, tree.Root.Nodes,
		[]parse.Node{mark(leaveMark[:0:weight])})
}

func mark(text []byte) parse.Node { return &parse.TextNode{NodeType: parse.NodeText, Text: text} }

func isMark(text []byte, of *[deepestTree + 2]byte) bool {
	return len(text) == 0 && cap(text) > 0 && &text[:1][0] == &of[0]
}

func isPlanted(tree *parse.Tree) bool {
	first, isText := tree.Root.Nodes[0].(*parse.TextNode)
	return isText && isMark(first.Text, &enterMark)
}

// printsText reports whether a pipeline ends in one of the common functions
// that return a string.
func printsText(pipe *parse.PipeNode) bool {
	last, isCall := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode)
	if !isCall {
		return false
	}
	switch last.Ident {
	case "nindent", "indent", "quote", "include", "tpl", "toYaml", "printf", "trim", "trimSuffix":
		return true
	}
	return false
}

// Walk calls visit for node and everything below it, parents first. Depth
// counts the blocks and pipelines around a node.
func Walk(node parse.Node, visit func(node parse.Node, depth int)) { walk(node, 0, visit) }

func walk(node parse.Node, depth int, visit func(parse.Node, int)) {
	visit(node, depth)
	switch node := node.(type) {
	case *parse.ListNode:
		for _, child := range node.Nodes {
			walk(child, depth+1, visit)
		}
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			walk(command, depth+1, visit)
		}
	case *parse.CommandNode:
		for _, arg := range node.Args {
			walk(arg, depth, visit)
		}
	case *parse.ActionNode:
		walk(node.Pipe, depth, visit)
	case *parse.ChainNode:
		walk(node.Node, depth, visit)
	case *parse.TemplateNode:
		if node.Pipe != nil {
			walk(node.Pipe, depth, visit)
		}
	case *parse.IfNode:
		walkBranch(&node.BranchNode, depth, visit)
	case *parse.RangeNode:
		walkBranch(&node.BranchNode, depth, visit)
	case *parse.WithNode:
		walkBranch(&node.BranchNode, depth, visit)
	}
}

func walkBranch(branch *parse.BranchNode, depth int, visit func(parse.Node, int)) {
	walk(branch.Pipe, depth, visit)
	walk(branch.List, depth, visit)
	if branch.ElseList != nil {
		walk(branch.ElseList, depth, visit)
	}
}

// Execute runs a template whose trees were planted, and returns its output.
// A function of the template may call Execute again.
func (g *Guard) Execute(t *template.Template, data any) (string, error) {
	return g.Capture(func(out io.Writer) error { return t.Execute(out, data) })
}

// Capture is [Guard.Execute] for another way to run a template. That has to pass the text
// of each text node to Write as it is, even if it is empty.
func (g *Guard) Capture(execute func(out io.Writer) error) (string, error) {
	out := output{guard: g}
	stack := g.stack
	err := execute(&out)
	g.stack = stack
	if g.err != nil {
		return "", g.err
	}
	return out.text.String(), err
}

type output struct {
	guard *Guard
	text  strings.Builder
}

func (o *output) Write(text []byte) (int, error) {
	g := o.guard
	switch {
	case len(text) > 0:
		if err := o.makeRoom(len(text)); err != nil {
			return 0, err
		}
		return o.text.Write(text)
	case isMark(text, &enterMark):
		if cap(text) > deepestTree {
			return 0, g.refuse("max-nesting", "nests the blocks of a template more than %d levels deep", deepestTree)
		}
		g.stack += cap(text)
		if g.stack > g.limits.TemplateDepth*stackPerLevel {
			return 0, g.refuse("max-template-depth", "has templates that call each other too deeply")
		}
	case isMark(text, &leaveMark):
		g.stack -= cap(text)
	}
	return 0, g.Check()
}

func (o *output) WriteString(text string) (int, error) {
	if err := o.makeRoom(len(text)); err != nil {
		return 0, err
	}
	return o.text.WriteString(text)
}

func (o *output) makeRoom(size int) error {
	if err := o.guard.Fits(float64(o.text.Len() + size)); err != nil {
		return err
	}
	o.guard.charge(size)
	o.text.Grow(size) // Grow doubles, where Write would grow a large buffer by a quarter.
	return nil
}
