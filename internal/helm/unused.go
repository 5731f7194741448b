package helm

import (
	"bytes"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"

	"github.com/preflux/preflux/object"
)

// reads says which values some templates can read.
type reads struct {
	any bool // .Values is used whole, so any key may be read

	// paths are the values that one file names in full. words are its other fields and its
	// short texts, any of which may be a key of a map that has been handed on.
	paths []object.Path
	words map[string]bool
	// files has the reads of each file that has been added.
	files map[*reads]bool
}

func (r *reads) noteWords(words ...string) {
	if r.words == nil {
		r.words = map[string]bool{}
	}
	for _, word := range words {
		r.words[word] = true
	}
}

func (r *reads) hasWord(word string) bool {
	for file := range r.files {
		if file.words[word] {
			return true
		}
	}
	return false
}

func (r *reads) add(more *reads) {
	if r.files[more] {
		return
	}
	if r.files == nil {
		r.files = map[*reads]bool{}
	}
	r.files[more] = true
	r.any = r.any || more.any
}

// longestKeys bounds the texts that are taken to be keys, or paths of them.
const longestKeys = 100

// scan notes what the arguments of one command read.
func (r *reads) scan(command *parse.CommandNode) {
	for i, arg := range command.Args {
		var fields []string
		switch arg := arg.(type) {
		case *parse.FieldNode:
			fields = arg.Ident
		case *parse.VariableNode:
			fields = arg.Ident
		case *parse.ChainNode:
			fields = arg.Field
		case *parse.StringNode:
			r.any = r.any || arg.Text == "Values"
			if len(arg.Text) <= longestKeys {
				r.noteWords(strings.Split(arg.Text, ".")...)
			}
		}
		at := slices.Index(fields, "Values")
		switch {
		case at < 0:
			r.noteWords(fields...)
		case at+1 < len(fields) && !isMethodOfValues(fields[at+1]):
			r.paths = append(r.paths, fields[at+1:])
		case at+1 == len(fields) && i == 1 && literalKey(command) != "":
			r.paths = append(r.paths, object.Path{literalKey(command)})
		default:
			r.any = true
		}
	}
}

func isMethodOfValues(name string) bool {
	return slices.Contains([]string{"AsMap", "Table", "PathValue", "YAML", "Encode"}, name)
}

// literalKey returns KEY if a command is like index MAP "KEY".
func literalKey(command *parse.CommandNode) string {
	function, isCall := command.Args[0].(*parse.IdentifierNode)
	if !isCall || len(command.Args) < 3 || !slices.Contains([]string{"index", "get", "hasKey"}, function.Ident) {
		return ""
	}
	if key, isLiteral := command.Args[2].(*parse.StringNode); isLiteral {
		return key.Text
	}
	return ""
}

// serialised notes that a value is printed whole, which may be a template's scope.
func (r *reads) serialised(value any) {
	switch scope := value.(type) {
	case common.Values:
		r.any = r.any || scope["Values"] != nil
	case map[string]any:
		r.any = r.any || scope["Values"] != nil
	}
}

// isReadByText reports whether a reference to a value is in a text that tpl was not given this time.
func (r *render) isReadByText(reference string, defaults map[string]any) (found bool) {
	for _, values := range []map[string]any{defaults, r.request.Values} {
		object.Leaves(values, func(_ object.Path, leaf any) {
			text, _ := leaf.(string)
			found = found || strings.Contains(text, reference)
		})
	}
	r.loaded.each(func(l *loaded) {
		reads := func(f *common.File) bool {
			return !strings.HasSuffix(f.Name, ".md") && bytes.Contains(f.Data, []byte(reference))
		}
		found = found || slices.ContainsFunc(l.chart.Files, reads)
	})
	return found
}

// holdsAnchors reports whether a key seems to be there for its YAML anchors. Those
// are long resolved, but what they held is then found under another key too.
func holdsAnchors(at object.Path, values map[string]any) bool {
	key := at[len(at)-1]
	isSetApart := strings.HasPrefix(key, "x-") || strings.IndexAny(key, "._") == 0
	if isSetApart || strings.Contains(strings.ToLower(key), "anchor") {
		return true
	}
	type entry struct{ name, text string }
	elsewhere := map[entry]bool{}
	entryOf := func(path object.Path, leaf any) entry {
		text, _ := object.EncodeJSON(leaf)
		if _, isText := leaf.(string); isText || len(path) == 0 {
			return entry{text: string(text)}
		}
		return entry{path[len(path)-1], string(text)}
	}
	object.Leaves(values, func(path object.Path, leaf any) {
		if !path.HasPrefix(at) {
			elsewhere[entryOf(path, leaf)], elsewhere[entryOf(nil, leaf)] = true, true
		}
	})
	held, _ := object.Get(values, at...)
	repeated, all := 0, 0
	object.Leaves(held, func(path object.Path, leaf any) {
		all++
		if elsewhere[entryOf(path, leaf)] {
			repeated++
		}
	})
	return repeated*2 >= all
}

// isOnlySwitches reports whether a value has nothing but booleans and small numbers, which any two
// values may share by chance.
func isOnlySwitches(value any) bool {
	isOnly := true
	object.Leaves(value, func(_ object.Path, leaf any) {
		number, isNumber := leaf.(float64)
		_, isBoolean := leaf.(bool)
		isOnly = isOnly && (isBoolean || isNumber && number < 10)
	})
	return isOnly
}
