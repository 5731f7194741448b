package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/preflux/preflux/result"
)

func (p *printer) graph(format string, report *result.Report) {
	switch format {
	case "mermaid":
		p.draw(report, notation{
			begin: "flowchart LR", cluster: `subgraph %s["%s"]`, endCluster: "end", quote: quoteMermaid,
			node: `%s["%s<br>%s"]`, applies: "%s --> %s", needs: "%s -. depends on .-> %s",
		})
	case "dot":
		p.draw(report, notation{
			begin: "digraph flux {\n  rankdir=LR;\n  node [shape=box];", end: "}\n",
			cluster: `subgraph %s { label="%s";`, endCluster: "}",
			quote: strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace,
			node:  `%s [label="%s\n%s"];`, applies: "%s -> %s;", needs: `%s -> %s [style=dashed, label="depends on"];`,
		})
	default:
		for i, cluster := range report.Clusters {
			if i > 0 {
				p.line()
			}
			p.line(span{bold, cluster.Name})
			p.tree(listed(cluster))
		}
	}
}

// tree prints each unit below its parent, or at the top if that is not listed.
func (p *printer) tree(units []result.Unit) {
	children, seen := map[string][]result.Unit{}, map[string]bool{}
	for _, unit := range units {
		// Parents come first, so this cannot make a cycle.
		if !seen[unit.Parent] {
			unit.Parent = ""
		}
		children[unit.Parent] = append(children[unit.Parent], unit)
		seen[unit.ID()] = true
	}
	var branch func(parent, indent string)
	branch = func(parent, indent string) {
		below := children[parent]
		delete(children, parent)
		for i, unit := range below {
			fork, stem := "├── ", "│   "
			if i == len(below)-1 {
				fork, stem = "└── ", "    "
			}
			spans := []span{{faint, indent + fork}, {normal, unit.ID()}}
			if unit.Status != result.Passed && unit.Status != "" {
				spans = append(spans, span{statusColor(unit.Status), " " + string(unit.Status)})
			}
			if len(unit.DependsOn) > 0 {
				// A dependency is nearly always of the unit's own kind.
				needs := strings.ReplaceAll(" "+strings.Join(unit.DependsOn, ", "), " "+unit.Kind+"/", " ")
				spans = append(spans, span{faint, " (depends on" + needs + ")"})
			}
			p.line(spans...)
			branch(unit.ID(), indent+stem)
		}
	}
	branch("", "")
}

// A notation has the patterns of a language for graphs.
type notation struct {
	begin, end, cluster, endCluster, node, applies, needs string
	quote                                                 func(string) string
}

// draw writes names only in labels. Nodes are numbered.
func (p *printer) draw(report *result.Report, n notation) {
	label := func(text string) string { return n.quote(visible(text)) }
	p.raw(n.begin, "\n")
	for c, cluster := range report.Clusters {
		p.raw("  ", fmt.Sprintf(n.cluster, fmt.Sprint("cluster", c), label(cluster.Name)), "\n")
		units, nodes := listed(cluster), map[string]string{}
		for i, unit := range units {
			nodes[unit.ID()] = fmt.Sprintf("c%du%d", c, i)
			kind := unit.Kind
			if unit.Status != result.Passed && unit.Status != "" {
				kind += ", " + string(unit.Status)
			}
			p.raw("    ", fmt.Sprintf(n.node, nodes[unit.ID()], label(unit.Namespace+"/"+unit.Name), label(kind)), "\n")
		}
		edge := func(pattern, from, to string) {
			if nodes[from] != "" && nodes[to] != "" && from != to {
				p.raw("    ", fmt.Sprintf(pattern, nodes[from], nodes[to]), "\n")
			}
		}
		for _, unit := range units {
			edge(n.applies, unit.Parent, unit.ID())
			for _, dependency := range unit.DependsOn {
				edge(n.needs, unit.ID(), dependency)
			}
		}
		p.raw("  ", n.endCluster, "\n")
	}
	p.raw(n.end)
}

// quoteMermaid writes as entities all that Mermaid could read as Markdown, HTML
// or its own syntax.
func quoteMermaid(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,./-", r) {
			quoted.WriteRune(r)
		} else {
			fmt.Fprintf(&quoted, "#%d;", r)
		}
	}
	return quoted.String()
}
