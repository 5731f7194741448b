package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

//go:embed page.html
var pageTemplate string

// searchScript hides the objects, and then the units, that lack the text.
const searchScript = `const all = (selector) => document.querySelectorAll(selector);
document.getElementById("search").addEventListener("input", (event) => {
  const text = event.target.value.toLowerCase();
  for (const o of all(".object")) o.hidden = !(o.parentNode.firstElementChild.textContent + o.textContent).toLowerCase().includes(text);
  for (const unit of all(".unit")) unit.hidden = !unit.querySelector(".object:not([hidden])");
  for (const link of all("nav a[href]")) link.classList.toggle("miss", document.getElementById(link.hash.slice(1)).hidden);
  for (const item of all("nav li")) item.hidden = !item.querySelector("a[href]:not(.miss)");
});`

// The types below are what the template sees.
type (
	pageData struct {
		Summary, Base, ScriptHash string
		Script                    template.JS
		Findings                  []pageFinding
		Uncompared, Images        []string
		Tree                      []*pageUnit // the clusters
		Units                     []*pageUnit // those with changes
	}
	pageFinding struct{ Severity, Text string }
	pageUnit    struct {
		Number            int // 0 for a unit that only leads to others
		Kind, Name, Where string
		Children          []*pageUnit
		Objects           []pageObject
	}
	pageObject struct {
		Status, Name, PlaceNote string
		Open                    bool
		Lines                   []pageLine
	}
	pageLine struct{ Class, Text string }
)

// page writes a result as one HTML page that loads nothing.
func page(w io.Writer, comparison *result.Comparison) error {
	r, hash := reviewOf(comparison), sha256.Sum256([]byte(searchScript))
	data := pageData{
		Summary: r.summary(), Base: visible(r.base), Script: searchScript,
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	for _, one := range errorsFirst(r.problems) {
		data.Findings = append(data.Findings, pageFinding{string(one.Severity), printed(func(p *printer) {
			p.problem(one)
		})})
	}
	for _, u := range r.uncompared {
		data.Uncompared = append(data.Uncompared, visible(u.item.Unit+r.where(u.clusters)+": "+excuse(u.item)))
	}
	for _, image := range r.images {
		data.Images = append(data.Images,
			imageChange(image.item, visible)+visible(" for "+image.item.Unit+r.where(image.clusters)))
	}
	for _, change := range r.changes {
		unit := data.unitOf(some(change.clusters), slices.Concat(change.item.Parents, []string{change.item.Unit}))
		if unit.Number == 0 {
			data.Units = append(data.Units, unit)
			unit.Number, unit.Where = len(data.Units), visible(r.where(change.clusters))
		}
		unit.Objects = append(unit.Objects, pageObjectOf(change.item))
	}
	parsed, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return err
	}
	var page strings.Builder
	if err := parsed.Execute(&page, data); err != nil {
		return err
	}
	_, err = io.WriteString(w, page.String())
	return err
}

// unitOf returns the node at the end of a line of units, and adds any that are missing.
func (d *pageData) unitOf(cluster string, lineage []string) *pageUnit {
	among := func(nodes *[]*pageUnit, kind, name string) *pageUnit {
		// Changes come unit by unit, so the last node is the likeliest.
		for _, node := range slices.Backward(*nodes) {
			if node.Kind == kind && node.Name == name {
				return node
			}
		}
		*nodes = append(*nodes, &pageUnit{Kind: kind, Name: name})
		return (*nodes)[len(*nodes)-1]
	}
	node := among(&d.Tree, "", visible(cluster))
	for _, id := range lineage {
		kind, name, _ := strings.Cut(visible(id), "/")
		node = among(&node.Children, kind, name)
	}
	return node
}

func pageObjectOf(c result.Change) pageObject {
	const longest = 200 // lines that are shown before a click
	classes := map[byte]string{'+': "ins", '-': "del", '@': "path"}
	o := pageObject{Status: string(c.Status), Name: visible(c.Object()), PlaceNote: visible(placeNote(c))}
	lines := linesOf(c)
	o.Open = len(lines) <= longest
	// One element for a run of lines keeps a page of CRDs small.
	var run strings.Builder
	for i, line := range lines {
		if line.op != '@' {
			run.WriteString(string(line.op) + " ")
		}
		run.WriteString(visible(line.text) + "\n")
		if i+1 == len(lines) || lines[i+1].op != line.op {
			o.Lines = append(o.Lines, pageLine{classes[line.op], run.String()})
			run.Reset()
		}
	}
	return o
}
