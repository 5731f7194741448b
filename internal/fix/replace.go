package fix

import (
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// migrate replaces the first apiVersion of a line.
func migrate(line string, remedy *check.Remedy) string {
	return strings.Replace(line, remedy.Text, remedy.With, 1)
}

// rename replaces the last key of that name which begins at or before a column, which may
// be that of its value.
func rename(line string, remedy *check.Remedy, column int) string {
	key := regexp.MustCompile(`(?:^|[\s{,"'])(` + regexp.QuoteMeta(remedy.Text) + `)["']?\s*:`)
	renamed := line
	for i, match := range key.FindAllStringSubmatchIndex(line, -1) {
		if i == 0 || len([]rune(line[:match[2]])) <= column {
			renamed = line[:match[2]] + remedy.With + line[match[3]:]
		}
	}
	return renamed
}

// MigratePatches returns those of some files that patch the object which a finding's remedy
// has migrated, with the new apiVersion. kustomize finds a patch's object by that too.
func MigratePatches(files tree.Tree, f check.Finding, names []string) map[string][]byte {
	data, _ := files.ReadFile(f.File) // It has just been edited.
	var name string
	line := 1
	for _, document := range documentsOf(string(data)) {
		if line <= f.Line {
			name = object.String(outline(document), "metadata", "name")
		}
		line += strings.Count(document, "\n")
	}

	changed := map[string][]byte{}
	header := regexp.MustCompile(`(?m)^apiVersion:.*$`)
	for _, file := range names {
		data, _ := files.ReadFile(file) // A file that cannot be read is left.
		if !strings.Contains(string(data), f.Remedy.Text) {
			continue
		}
		documents := documentsOf(string(data))
		for i, document := range documents {
			fields := outline(document)
			isSame := fields["kind"] == f.Remedy.ObjectKind && object.String(fields, "metadata", "name") == name
			if isSame && fields["apiVersion"] == f.Remedy.Text {
				documents[i] = header.ReplaceAllStringFunc(document, func(line string) string {
					return migrate(line, f.Remedy)
				})
				changed[file] = []byte(strings.Join(documents, ""))
			}
		}
	}
	return changed
}

// documentsOf splits YAML before each separator, and keeps every byte.
func documentsOf(text string) []string {
	var documents []string
	for {
		end := strings.Index(text, "\n---") + 1
		if end == 0 {
			return append(documents, text)
		}
		documents, text = append(documents, text[:end]), text[end:]
	}
}

// outline returns the fields of a document, or none if it does not parse.
func outline(document string) (fields map[string]any) {
	_ = yaml.Unmarshal([]byte(document), &fields)
	return fields
}
