package trace

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/object"
)

type node = yaml.Node

// parse returns the documents before the first error. It expands no alias.
func parse(data []byte) (documents []*node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		if root := document.Content[0]; root.ShortTag() != "!!null" {
			documents = append(documents, root)
		}
	}
}

var lineInError = regexp.MustCompile(`^.*?yaml: (?:line (\d+): )?`)

// What looks like an alias may be a password.
var anchorInError = regexp.MustCompile(`unknown anchor .*`)

// SyntaxError returns the cause and line of a file's first YAML error, or "".
// The parser names the line where the enclosing block began, or none, so the
// line is found as the end of the shortest beginning that fails alike.
func SyntaxError(data []byte) (cause string, line int) {
	causeOf := func(data []byte) string {
		if _, err := parse(data); err != nil {
			return anchorInError.ReplaceAllString(lineInError.ReplaceAllString(err.Error(), ""), "unknown anchor")
		}
		return ""
	}
	cause = causeOf(data)
	if cause == "" {
		return "", 0
	}
	all := bytes.SplitAfter(bytes.TrimRight(data, "\r\n"), []byte("\n"))
	return cause, 1 + sort.Search(len(all)-1, func(n int) bool { return causeOf(bytes.Join(all[:n+1], nil)) == cause })
}

func unalias(n *node) *node {
	if n != nil && n.Alias != nil {
		return n.Alias
	}
	return n
}

// child returns an entry of a map, which a merge key may have brought.
func child(n *node, name string) (key, value *node) { return childWithin(n, name, 8) }

func childWithin(n *node, name string, merges int) (key, value *node) {
	n = unalias(n)
	if n == nil || n.Kind != yaml.MappingNode {
		return nil, nil
	}
	var merged []*node
	for i := 0; i+1 < len(n.Content); i += 2 {
		switch key, value := n.Content[i], unalias(n.Content[i+1]); {
		case unalias(key).Value == name:
			return key, value
		case key.Value == "<<" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Value == "<<":
			merged = append(merged, value)
		}
	}
	for i := 0; i < len(merged) && merges > 0 && key == nil; i++ {
		key, value = childWithin(merged[i], name, merges-1)
	}
	return key, value
}

func text(n *node, steps ...string) string {
	for _, step := range steps {
		_, n = child(n, step)
	}
	n = unalias(n)
	if n == nil {
		return ""
	}
	return n.Value
}

// A hit is how far a path leads in a raw document.
type hit struct {
	key, value *node
	exact      bool
}

// walk follows a path. Merging reorders lists, so an item is found by the name
// that it has in the guide, the rendered form of the same value.
func (t *Tracer) walk(n *node, at object.Path, guide any) hit {
	h := hit{value: n}
	for i, step := range at {
		guide, _ = object.Get(guide, step)
		key, value := t.child(h.value, step)
		if i == 0 && step == "data" && len(at) > 1 { // Flux moves a Secret's stringData there.
			if plainKey, plain := child(h.value, "stringData"); t.walk(plain, at[1:2], nil).exact {
				key, value = plainKey, plain
			}
		}
		if h.value != nil && h.value.Kind == yaml.SequenceNode {
			value = item(h.value.Content, step, guide)
		}
		if value == nil {
			return h
		}
		h.key, h.value = key, value
	}
	h.exact = true
	return h
}

func item(items []*node, step string, guide any) *node {
	wanted := object.String(guide, "name")
	isWanted := func(n *node) bool { return wanted != "" && text(n, "name") == wanted }
	i, err := strconv.Atoi(step)
	inRange := err == nil && i >= 0 && i < len(items)
	if inRange && isWanted(items[i]) {
		return unalias(items[i])
	}
	if named := slices.IndexFunc(items, isWanted); named >= 0 {
		return unalias(items[named])
	}
	if inRange && (wanted == "" || mayBecome(text(items[i], "name"), wanted)) {
		return unalias(items[i])
	}
	return nil
}

// place returns the position of a hit in the text that was parsed.
func (h hit) place(all []string, q Query) place {
	n := h.value
	if n == nil {
		return place{Line: 1}
	}
	scalar := h.exact && n.Kind == yaml.ScalarNode
	aliased := h.key != nil && n.Line < h.key.Line
	if !scalar && h.key != nil {
		n = h.key
	}
	p := place{Line: n.Line, Column: n.Column, Exact: h.exact}
	p.Token, _, _ = strings.Cut(n.Value, "\n")
	if !scalar {
		return p
	}
	p.Text = n.Value
	if aliased && q.Needle == "" {
		p.Line, p.Column, p.Token = h.key.Line, h.key.Column, h.key.Value
	}
	if n.Style&yaml.LiteralStyle != 0 && q.Line > 0 {
		p.Line, p.Column, p.Token = n.Line+q.Line, 0, q.Needle
	}
	if q.Needle != "" && strings.Contains(n.Value, q.Needle) {
		p.seek(all, q.Needle)
	}
	return p
}

// seek moves a place on to the next line that has the needle, not counting an
// escaped expression.
func (p *place) seek(all []string, needle string) {
	needle, _, _ = strings.Cut(needle, "\n")
	for _, escapedToo := range []bool{false, true} {
		for i := max(p.Line, 1) - 1; i < len(all); i++ {
			line := all[i]
			if !escapedToo {
				line = strings.ReplaceAll(line, "$"+needle, strings.Repeat(" ", len(needle)+1))
			}
			if at := strings.Index(line, needle); at >= 0 {
				p.Line, p.Column, p.Token = i+1, len([]rune(line[:at]))+1, needle
				return
			}
		}
	}
}

// LineOf returns the line of a field in the first document of a text.
func LineOf(data []byte, q Query) int {
	documents, _ := parse(data)
	return new(Tracer).walk(append(documents, nil)[0], q.Path, nil).place(lines(data), q).Line
}

// Documents counts those of a file that are not empty.
func Documents(data []byte) int {
	documents, _ := parse(data)
	return len(documents)
}
