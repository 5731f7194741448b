package helm

import (
	"maps"
	"slices"
	"text/template/parse"

	"github.com/preflux/preflux/internal/guard"
)

// A source is the text of a template, under the name that Helm gives it.
type source struct{ name, text string }

// A parsed is a template file, ready to be run by any number of renders.
type parsed struct {
	trees []*parse.Tree // the file itself, and what it defines
	main  *parse.Tree
	funcs []string // the functions that it calls
	reads reads
}

func (r *render) parse(src source) (*parsed, error) {
	return r.templates.Try(src, func() (*parsed, int, error) {
		if err := r.guard.CheckSource(src.text); err != nil {
			return nil, 0, err
		}
		trees, err := parse.Parse(src.name, src.text, "", "", funcNames())
		if err != nil {
			return nil, 0, err
		}
		p, funcs, nodes := &parsed{main: trees[src.name]}, map[string]bool{}, 0
		for _, name := range slices.Sorted(maps.Keys(trees)) {
			tree := trees[name]
			guard.Walk(tree.Root, func(node parse.Node, _ int) {
				nodes++
				switch node := node.(type) {
				case *parse.IdentifierNode:
					funcs[node.Ident] = true
				case *parse.CommandNode:
					p.reads.scan(node)
					for i, arg := range node.Args {
						node.Args[i] = narrowHas(arg)
					}
				}
			})
			guard.Plant(tree)
			p.trees = append(p.trees, tree)
		}
		p.funcs = slices.Collect(maps.Keys(funcs))
		const bytesPerNode = 96
		return p, 2*len(src.text) + nodes*bytesPerNode, nil
	})
}
