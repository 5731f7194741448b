package helm

import (
	"maps"
	"slices"
	"text/template/parse"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/parallel"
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
		return parseSource(src)
	})
}

// parseAhead parses a chart's files on all cores, since a small repository waits for its one large chart.
// It fails only past a limit. [render.parse] reports a file that does not parse.
func (r *render) parseAhead(sources []source) error {
	var unparsed []source
	for _, src := range sources {
		if _, isParsed := r.templates.Find(src); isParsed {
			continue
		}
		if err := r.guard.CheckSource(src.text); err != nil {
			return err
		}
		unparsed = append(unparsed, src)
	}
	parallel.Each(len(unparsed), func(i int) {
		_, _ = r.templates.Try(unparsed[i], func() (*parsed, int, error) { return parseSource(unparsed[i]) })
	})
	return nil
}

// parseSource also returns the bytes that its result takes.
func parseSource(src source) (*parsed, int, error) {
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
}
