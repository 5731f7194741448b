package source

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// cutIndex finds each chart's list in an index as Helm writes it, so that only the
// charts in use are parsed. That is over ten times faster than parsing it all: see
// BenchmarkIndex. Flux fails on a fault anywhere in the index, so an entry that is not
// plainly sound is parsed all the same. If one does not parse alone, or the index is
// laid out otherwise, the result is nil.
func cutIndex(data []byte) map[string][]byte {
	sections := map[string][]byte{}
	var rest []byte // all that is not below entries
	var scanner entryScanner
	var name string
	var start, end int
	var inEntries bool
	for line := range bytes.Lines(data) {
		end += len(line)
		depth, content := cutIndent(line)
		switch {
		case len(content) == 0 && name == "":
		case depth == 0 && end > len(line) && bytes.IndexAny(content, "-.") == 0: // A second document.
			return nil
		case depth == 0 && len(content) > 0 || !inEntries:
			inEntries, name = depth == 0 && string(content) == "entries:", ""
			rest = append(rest, line...)
		case depth == chartDepth && len(content) > 0 && content[0] != '-':
			key, value, isKey := cutKey(content)
			_, repeated := sections[string(key)]
			if !isKey || repeated || len(value) > 0 && string(value) != "[]" {
				return nil
			}
			name, start = string(key), end
			sections[name] = nil
			if len(value) > 0 {
				name = ""
			}
		case name == "" || depth < chartDepth && len(content) > 0:
			return nil
		default:
			sections[name] = data[start:end]
		}
	}
	var file indexFile
	if len(sections) == 0 || yaml.UnmarshalStrict(rest, &file) != nil || file.APIVersion == "" ||
		len(file.Entries) > 0 {
		return nil
	}
	for _, section := range sections {
		for entry := range entriesIn(section) {
			if !scanner.isSound(entry) && !parsesAlone(entry) {
				return nil
			}
		}
	}
	return sections
}

const entryStart = "  - "

// entriesIn yields the lines of each entry in a chart's list.
func entriesIn(section []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(section) > 0 {
			end := bytes.Index(section, []byte("\n"+entryStart)) + 1
			if end == 0 {
				end = len(section)
			}
			if !yield(section[:end]) {
				return
			}
			section = section[end:]
		}
	}
}

func parsesAlone(entry []byte) bool {
	var versions []*chartVersion
	return bytes.HasPrefix(entry, []byte(entryStart)) && yaml.UnmarshalStrict(entry, &versions) == nil
}

func cutIndent(line []byte) (depth int, content []byte) {
	for depth < len(line) && line[depth] == ' ' {
		depth++
	}
	return depth, bytes.TrimRight(line[depth:], " \r\n")
}

// cutKey splits a line whose key is a string that needs no quotes.
func cutKey(content []byte) (key, value []byte, ok bool) {
	key, value, found := bytes.Cut(content, []byte(":"))
	isName := len(key) > 0 && len(key) < 256 && !slices.ContainsFunc(key, func(c byte) bool {
		return !isAlphanumeric(c) && c != '-' && c != '_' && c != '.' && c != '/'
	})
	return key, bytes.TrimLeft(value, " "), found && isName && isString(key) && (len(value) == 0 || value[0] == ' ')
}

func isAlphanumeric(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }

// isString reports whether YAML is sure to take text without quotes for a string.
func isString(text []byte) bool {
	if len(text) == 0 || !isAlphanumeric(text[0]) {
		return false
	}
	if text[0] <= '9' {
		number := strings.ReplaceAll(string(text), "_", "")
		_, notInteger := strconv.ParseUint(number, 0, 64)
		_, notFloat := strconv.ParseFloat(number, 64)
		return notInteger != nil && notFloat != nil && !strings.HasPrefix(number, "0b-")
	}
	return len(text) > len("false") || !slices.ContainsFunc(yamlWords, func(word string) bool {
		return bytes.EqualFold(text, []byte(word))
	})
}

var yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
