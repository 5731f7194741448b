package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/result"
)

// An Ignore silences the findings that match all of its keys.
type Ignore struct {
	Rule     string   `yaml:"rule" check:"rule"`
	Clusters []string `yaml:"clusters" check:"glob"`
	Paths    []string `yaml:"paths" check:"pathGlob"`
	Units    []string `yaml:"units" check:"unitGlob"` // over KIND/NAMESPACE/NAME
	Object   string   `yaml:"object" check:"objectGlob"`
	Field    string   `yaml:"field"`
	Message  string   `yaml:"message"` // or a part of it
	Reason   string   `yaml:"reason"`
}

// Matches reports whether a finding is silenced. A path that matches a directory
// covers all that is in it.
func (i Ignore) Matches(f result.Finding) bool {
	if i.Rule != f.Rule {
		return false
	}
	inPath := func(glob string) bool {
		return matches(path.Clean(glob), f.File) || matches(path.Join(glob, "**"), f.File)
	}
	isObject := i.Object == "" || matches(i.Object, f.Object) || matches(unhashed(i.Object), unhashed(f.Object))
	return isObject && (i.Field == "" || i.Field == f.Field) &&
		(len(i.Paths) == 0 || slices.ContainsFunc(i.Paths, inPath)) &&
		matchesAny(i.Clusters, f.Cluster) && i.CoversUnit(f.Unit) &&
		(strings.Contains(f.Message, i.Message) || strings.Contains(unhashed(f.Message), unhashed(i.Message)))
}

// CoversUnit reports whether the entry may silence a finding of a unit.
func (i Ignore) CoversUnit(unit string) bool { return matchesAny(i.Units, unit) }

func matches(glob, name string) bool { return name != "" && doublestar.MatchUnvalidated(glob, name) }

// matchesAny is true if there are no globs.
func matchesAny(globs []string, name string) bool {
	return len(globs) == 0 || slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, name) })
}

// generatorHash is the suffix of a generated name, which changes with any edit to the content.
var generatorHash = regexp.MustCompile(`-[bcdfghkmt24-9]{10}\b`)

func unhashed(text string) string { return generatorHash.ReplaceAllString(text, "-HASH") }

// Literal returns the glob that matches only the given name.
func Literal(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", "{", "[{]", "}", "[}]", `\`, "?").Replace(name)
}

// IgnorePositions returns where each entry of ignore is written, in a file that loads.
// It returns none if the list is merged in from elsewhere.
func IgnorePositions(files tree.Tree, limits limit.Limits) []result.Pos {
	data, _ := ReadFile(files, FileName)
	_, top, _ := parse(data, limits.OrDefault())
	if top == nil || lookup(top, "ignore") == nil {
		return nil
	}
	var positions []result.Pos
	for _, item := range resolve(lookup(top, "ignore")).Content {
		positions = append(positions, result.Pos{File: FileName, Line: item.Line, Column: item.Column})
	}
	return positions
}

// AddIgnores returns a file with more entries of ignore. Like [Extend], it only inserts text.
func AddIgnores(existing []byte, entries []Ignore) ([]byte, error) {
	file, top, err := parse(existing, limit.Default())
	if err != nil {
		return nil, err
	}
	file.Ignore = slices.Concat(entries, file.Ignore)
	extended, _, err := add(existing, top, "ignore", ignoreList(entries), file)
	return extended, err
}

func ignoreList(entries []Ignore) (l list) {
	for _, entry := range entries {
		fields := pairs("rule", entry.Rule, "object", entry.Object, "field", entry.Field, "message", entry.Message)
		addList := func(key string, globs []string) {
			if len(globs) > 0 {
				fields = append(fields, textList(globs).flowEntry(key))
			}
		}
		addList("paths", entry.Paths)
		addList("units", entry.Units)
		addList("clusters", entry.Clusters)
		l.block = append(append(l.block, "- "+fields[0]), indent(fields[1:], 2)...)
		l.flow = append(l.flow, "{"+strings.Join(fields, ", ")+"}")
	}
	return l
}
