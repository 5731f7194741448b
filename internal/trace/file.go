package trace

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

type fileKey struct {
	files *engine.Files
	name  string
}

// A file is one of an artifact's, parsed as far as it parses.
type file struct {
	lines []string
	// documents has the items of a list of objects in the list's place.
	documents []*node
	named     map[kindAndName][]*node
}

type kindAndName struct{ kind, name string }

func read(files *engine.Files, name string) []byte {
	t, err := files.Tree()
	if err != nil {
		return nil
	}
	data, _ := t.ReadFile(name)
	return data
}

func (b *build) file(name string) *file {
	return engine.Share(b.cluster.Run, fileKey{b.unit.Result.Files, name}, func() *file {
		data := read(b.unit.Result.Files, name)
		f := &file{lines: lines(data), named: map[kindAndName][]*node{}}
		documents, _ := parse(data)
		for _, document := range documents {
			_, items := child(document, "items")
			if items != nil && strings.HasSuffix(text(document, "kind"), "List") {
				f.documents = append(f.documents, items.Content...)
			} else {
				f.documents = append(f.documents, document)
			}
		}
		for _, document := range f.documents {
			key := kindAndName{text(document, "kind"), text(document, "metadata", "name")}
			f.named[key] = append(f.named[key], document)
		}
		return f
	})
}

// origin returns the document that an object most likely began as: the one with
// the longest part of its name, since kustomize adds prefixes and suffixes.
func (f *file) origin(id object.ID) *node {
	inNamespace := func(document *node) bool { return text(document, "metadata", "namespace") == id.Namespace }
	const longestName = 253
	for length := min(len(id.Name), longestName); length > 0; length-- {
		for start := 0; start+length <= len(id.Name); start++ {
			if documents := f.named[kindAndName{id.Kind, id.Name[start : start+length]}]; len(documents) > 0 {
				return documents[max(slices.IndexFunc(documents, inNamespace), 0)]
			}
		}
	}
	var first *node
	for _, document := range f.documents {
		if text(document, "kind") != id.Kind {
			continue
		}
		if inNamespace(document) {
			return document
		}
		first = cmp.Or(first, document)
	}
	return first
}

// parseText is parse for a text that many findings may be about.
func (t *Tracer) parseText(text string) []*node {
	return t.texts.Get(text, func() []*node {
		documents, _ := parse([]byte(text))
		return documents
	})
}

// child is like the function of that name, but does not search a large map anew
// for each key.
func (t *Tracer) child(n *node, name string) (key, value *node) {
	const largeMap = 128
	n = unalias(n)
	if n == nil || n.Kind != yaml.MappingNode || len(n.Content) < largeMap {
		return child(n, name)
	}
	positions := t.keys.Get(n, func() map[string]int {
		positions := map[string]int{}
		for i := len(n.Content) - 2; i >= 0; i -= 2 {
			positions[unalias(n.Content[i]).Value] = i
		}
		return positions
	})
	if i, found := positions[name]; found {
		return n.Content[i], unalias(n.Content[i+1])
	}
	if _, merges := positions["<<"]; merges {
		return child(n, name)
	}
	return nil, nil
}
