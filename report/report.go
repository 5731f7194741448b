// Package report prints results, for people and for programs.
//
// There is a function for each command, and [Formats] lists what each accepts.
// All of them treat the text in a result as a stranger's: it cannot steer a
// terminal or a CI runner, and in markup it stays text.
package report

import (
	"fmt"
	"slices"
	"strings"
)

// A Style says how text is laid out. The zero value suits a pipe.
type Style struct {
	Color bool
	Width int // of the terminal, or 0
}

// Formats returns the formats of a command, the default first. The commands are
// "test", "build", "diff", "diff images", "get", "get graph" and "explain". Other
// names for a format come last.
func Formats(command string) []string {
	switch command {
	case "test":
		return []string{"text", "json", "github", "sarif", "junit"}
	case "build":
		return []string{"yaml", "json"}
	case "diff":
		return []string{
			"text", "brief", "diff", "json", "github", "gitlab", "markdown", "html", "annotations", "sarif",
			"junit", "human", "gitea",
		}
	case "diff images":
		return []string{"text", "json", "yaml", "name"}
	case "get":
		return []string{"text", "json", "yaml", "name", "table"}
	case "get graph":
		return []string{"text", "mermaid", "dot", "tree"}
	case "explain":
		return []string{"text", "json"}
	}
	return nil
}

// resolve returns a format's own name. No name means the default.
func resolve(command, format string) (string, error) {
	formats := Formats(command)
	switch {
	case format == "":
		return formats[0], nil
	case !slices.Contains(formats, format):
		return "", fmt.Errorf("%s has no format %q: choose from %s", command, format, strings.Join(formats, ", "))
	case format == "human", format == "table", format == "tree":
		return "text", nil
	case format == "gitea":
		return "markdown", nil
	}
	return format, nil
}

// count writes a number with a noun that takes an s.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// some names the first few of a list, and counts the rest.
func some(names []string) string {
	const most = 6
	if len(names) > most+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// include adds to a list the names that it lacks.
func include(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}
