package limit

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// CheckYAML refuses YAML that nests too deeply, has too many nodes or is too
// large once its aliases are expanded. Other faults are left for whoever parses
// the file to report.
func (l Limits) CheckYAML(name string, data []byte) error {
	_, err := l.EstimateYAML(name, data)
	return err
}

// EstimateYAML is [Limits.CheckYAML], and returns a size that the text does not
// exceed in nodes. It parses the text only if it may be past a limit.
func (l Limits) EstimateYAML(name string, data []byte) (Size, error) {
	bound := Size{Nodes: nodeBound(data), Bytes: int64(len(data))}
	if bound.Nodes <= int64(l.Nodes) && !mayAlias(data) && nestingBound(data) <= l.Nesting {
		return bound, nil
	}
	return l.MeasureYAML(name, data)
}

// MeasureYAML is [Limits.EstimateYAML], but always parses. Of a text that is
// not YAML, it counts the documents before the fault.
func (l Limits) MeasureYAML(name string, data []byte) (Size, error) {
	var total Size
	var gauge gauge
	text := &rationed{from: bytes.NewReader(data)}
	decoder := yaml.NewDecoder(text)
	for {
		// The parser cannot stop within a document, and takes 200 bytes a node.
		text.marks = 2 * max(l.Nodes, Default().Nodes)
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case text.marks < 0:
			return total, l.CheckSize(name, Size{Nodes: endless})
		// The parser has a depth limit of its own, and no error type for it.
		case err != nil && strings.Contains(err.Error(), "exceeded max depth"):
			return total, l.CheckSize(name, Size{Depth: l.Nesting + 1})
		case err != nil:
			total.Bytes = max(total.Bytes, int64(len(data)))
			return total, nil
		}
		for _, content := range document.Content {
			total = total.Plus(gauge.measure(content))
		}
		if err := l.CheckSize(name, total); err != nil {
			return total, err
		}
	}
}

// A rationed reader fails once it has given so many of the marks that set nodes apart.
type rationed struct {
	from  io.Reader
	marks int
}

func (r *rationed) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.marks -= countMarks(p[:n])
	if r.marks < 0 {
		return 0, errors.New("too many nodes")
	}
	return n, err
}

// countMarks counts the indicators that may begin an item or a pair.
func countMarks(data []byte) (marks int) {
	for _, mark := range []string{",", ":", "-", "?", "[", "{"} {
		marks += bytes.Count(data, []byte(mark))
	}
	return marks
}

// nodeBound returns a count of nodes that data without aliases cannot exceed. A
// mark begins at most a map, a key and a value.
func nodeBound(data []byte) int64 { return 1 + 3*int64(countMarks(data)) }

// mayAlias reports whether data has both an anchor and an alias, as far as can
// be told without parsing. UTF-16 hides both, so it always counts.
func mayAlias(data []byte) bool {
	return bytes.IndexByte(data, 0) >= 0 || startsToken(data, '&') && startsToken(data, '*')
}

func startsToken(data []byte, indicator byte) bool {
	for at := 0; ; {
		i := bytes.IndexByte(data[at:], indicator)
		at += i + 1
		if i < 0 || at == len(data) {
			return false
		}
		if isNameByte(data[at]) && (at == 1 || !isNameByte(data[at-2])) {
			return true
		}
	}
}

func isNameByte(b byte) bool {
	return b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// nestingBound returns a depth that data cannot exceed: each level takes a
// bracket, or a column of indentation for at most a map and a list.
func nestingBound(data []byte) int {
	// YAML has more line breaks than one, so indentation is looked for everywhere.
	indent, run := 0, 0
	for _, b := range data {
		run++
		if b != ' ' && b != '-' && b != '?' && b != ':' && b != '\t' {
			run = 0
		}
		indent = max(indent, run)
	}
	// An empty list or map, of which there are many, can only be the last level.
	opened := func(pair string) int { return bytes.Count(data, []byte(pair[:1])) - bytes.Count(data, []byte(pair)) }
	return 2*(indent+1) + 2*opened("[]") + opened("{}") + 1
}
