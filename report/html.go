package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/result"
)

//go:embed page.html
var pageTemplate string

// pageScript filters the page.
//
//go:embed page.js
var pageScript string

// The types below are what the template sees.
type (
	pageData struct {
		Summary, Base, ScriptHash string
		Script                    template.JS
		Topics                    []pageTopic
		Images                    []string
		// These are what the page can be filtered by. An element names a choice by its index.
		Clusters, Kinds, Effects []string
		Tree                     []*pageUnit // the clusters
		Units                    []*pageUnit // those with changes
	}
	pageTopic struct {
		Title   string
		Entries []pageEntry
	}
	// A pageEntry is a finding, or a line about a unit. Clusters has their numbers.
	pageEntry struct{ Severity, Text, Link, Clusters string }
	pageUnit  struct {
		Number            int // 0 for a unit that only leads to others
		Kind, Name, Where string
		Children          []*pageUnit
		Objects           []pageObject
	}
	pageObject struct {
		Effect, Name, Note, Clusters string
		Kind, EffectIndex            int
		Open                         bool
		Lines                        []pageLine
	}
	pageLine struct{ Class, Text string }
)

// page writes a result as one HTML page that loads nothing.
func page(w io.Writer, comparison *result.Comparison) error {
	r, hash := reviewOf(comparison), sha256.Sum256([]byte(pageScript))
	data := pageData{
		Summary: r.summary(), Base: visible(r.base), Script: template.JS(pageScript),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	data.listChoices(r)
	for _, topic := range r.topics {
		data.Topics = append(data.Topics, data.topicOf(r, topic))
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
		unit.Objects = append(unit.Objects, data.objectOf(change))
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

func (d *pageData) listChoices(r review) {
	for _, change := range r.changes {
		for _, cluster := range change.clusters {
			d.Clusters = append(d.Clusters, visible(cluster))
		}
		d.Kinds = append(d.Kinds, visible(change.item.Kind))
		d.Effects = append(d.Effects, string(change.item.Effect))
	}
	for _, choices := range []*[]string{&d.Clusters, &d.Kinds, &d.Effects} {
		slices.Sort(*choices)
		*choices = slices.Compact(*choices)
	}
}

// numbers returns the indexes of some clusters, with spaces between them.
func (d *pageData) numbers(clusters []string) string {
	var numbers []string
	for _, cluster := range clusters {
		numbers = append(numbers, strconv.Itoa(slices.Index(d.Clusters, visible(cluster))))
	}
	return strings.Join(numbers, " ")
}

func (d *pageData) topicOf(r review, t topic) pageTopic {
	page := pageTopic{Title: t.title}
	for _, one := range t.problems {
		entry := pageEntry{
			Severity: string(one.Severity), Clusters: d.numbers(one.Clusters),
			Text: printed(func(p *printer) { p.problem(one) }),
		}
		if isWebPage(r.links.Head) {
			entry.Link = r.link(one.Finding)
		}
		page.Entries = append(page.Entries, entry)
	}
	for _, item := range t.items {
		page.Entries = append(page.Entries, pageEntry{
			Text: visible(item.subject + r.where(item.clusters) + item.detail()), Clusters: d.numbers(item.clusters),
		})
	}
	return page
}

func (d *pageData) objectOf(change shared[reviewed]) pageObject {
	const longest = 200 // lines that are shown before a click
	classes := map[byte]string{'+': "ins", '-': "del", '@': "path"}
	c, lines := change.item, change.item.lines
	o := pageObject{
		Effect: string(c.Effect), Name: visible(c.Object()),
		Kind: slices.Index(d.Kinds, visible(c.Kind)), EffectIndex: slices.Index(d.Effects, string(c.Effect)),
		Clusters: d.numbers(change.clusters),
		Note:     visible(placeNote(c.Change) + strings.TrimPrefix(effectNote(c.Change), string(c.Effect))),
	}
	o.Open = len(lines) <= longest && c.sameAs == ""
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
