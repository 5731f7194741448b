package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/check"
)

const top = "../.."

// A session in the docs names the directory that it runs in a copy of.
var shownSession = regexp.MustCompile("(?s)<!-- in (\\S+) -->\n```console\n(.*?)```\n")

func TestDocsShowRealOutput(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are for sh")
	}
	pages, _ := filepath.Glob(top + "/docs/*.md")
	for _, page := range append(pages, top+"/README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			shown := read(t, page)
			actual := shownSession.ReplaceAllStringFunc(shown, func(block string) string {
				parts := shownSession.FindStringSubmatch(block)
				return strings.Replace(block, parts[2], replay(t, parts[1], parts[2]), 1)
			})
			if filepath.Base(page) == "rules.md" {
				actual = withRules(actual)
			}
			if strings.Count(shown, "```console") != len(shownSession.FindAllString(shown, -1)) {
				t.Error("a console block does not say where it runs")
			}
			if *update {
				_ = os.WriteFile(page, []byte(actual), 0o644)
			} else if diff := cmp.Diff(shown, actual); diff != "" {
				t.Errorf("run go test ./cmd/preflux -update if this is meant (-shown +real):\n%s", diff)
			}
		})
	}
}

// replay runs the commands of a session in a new Git checkout of a directory.
func replay(t *testing.T, dir, session string) string {
	work := t.TempDir()
	into := work
	if dir == "." {
		dir, into = "examples", filepath.Join(work, "examples")
	}
	if err := os.CopyFS(into, os.DirFS(filepath.Join(top, dir))); err != nil {
		t.Fatal(err)
	}
	environment := append(append(os.Environ(), gitSettings...), "PREFLUX_CACHE_DIR="+t.TempDir())
	run := func(command string) string {
		shell := exec.Command("sh", "-c", command)
		shell.Dir, shell.Env = work, environment
		output, _ := shell.CombinedOutput()
		return string(output)
	}
	actual, output := run("git init -q -b main && git add -A && git commit -qm start"), ""
	for line := range strings.Lines(session) {
		if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
			output = run(command)
			actual += line + output
		}
	}
	if output == "" {
		t.Errorf("an example ends with a command that prints nothing:\n%s", actual)
	}
	return actual
}

// withRules returns docs/rules.md with a section for each rule, in the rule's own words.
// It keeps the introduction, and the examples that follow a rule's text.
func withRules(page string) string {
	sections := strings.Split(page, "\n## ")
	examples := map[string]string{}
	for _, section := range sections[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		if at := strings.Index(section, "\n<!-- in "); at >= 0 {
			examples[strings.Trim(heading, "`")] = section[at:]
		}
	}
	page = sections[0]
	for _, rule := range preflux.Rules() {
		page += fmt.Sprintf("\n## `%s`\n\nDefault severity: %s.\n\n%s\n%s", rule.Name, rule.Severity, rule.Doc,
			examples[rule.Name])
	}
	return page
}

func TestDocsLinkToWhatExists(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	pages, _ := filepath.Glob(top + "/docs/*.md")
	atTop, _ := filepath.Glob(top + "/*.md")
	for _, page := range append(pages, atTop...) {
		for _, parts := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, parts[2]
			if parts[1] != "" {
				target = filepath.Join(filepath.Dir(page), parts[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for line := range strings.Lines(page) {
		if strings.HasPrefix(line, "#") {
			heading := strings.TrimSpace(punctuation.ReplaceAllString(line, ""))
			names = append(names, strings.ToLower(strings.ReplaceAll(heading, " ", "-")))
		}
	}
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheSchemaListsEveryRule(t *testing.T) {
	const file, indent = top + "/docs/preflux.schema.json", "\n        "
	shown := read(t, file)
	names := indent + `"` + strings.Join(check.RuleNames(), `",`+indent+`"`) + `"`
	actual := regexp.MustCompile(`(?s)("rule": \{[^}]*?"enum": \[).*?(\s*\])`).
		ReplaceAllString(shown, "${1}"+names+"${2}")
	if *update {
		_ = os.WriteFile(file, []byte(actual), 0o644)
	} else if diff := cmp.Diff(shown, actual); diff != "" {
		t.Errorf("run go test ./cmd/preflux -update if this is meant (-shown +real):\n%s", diff)
	}
}
