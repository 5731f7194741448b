package report

import (
	"encoding/xml"
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// awkward means something in each format. Every part has the word ODD.
const awkward = "::ODD::\x1b[2JODD\r\n::ODD::\n```\nODD\n````ODD `ODD` </code></details><ODD a=\"'&]]> @ODD " +
	"[ODD](ODD) {0} ##[ODD] %0AODD \u009bODD \u202eODD \xff \\"

// spoil puts awkward in front of every string that comes from a repository.
func spoil(v reflect.Value) {
	if !v.IsValid() { // It is what a nil pointer leads to.
		return
	}
	switch value := v.Interface().(type) {
	case string:
		v.SetString(awkward + value)
		return
	case *object.Object:
		if value != nil {
			v.Set(reflect.ValueOf(must(object.New(map[string]any{awkward: awkward, "was": value.Fields()}))))
		}
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			spoil(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			spoil(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Type.Kind() != reflect.Interface {
				spoil(v.Field(i))
			}
		}
	default:
	}
}

func spoiled(style Style) map[string]func(io.Writer) error {
	report, changes, explanations := sampleReport(), sampleDiff(), sampleExplanations()
	changes.Changes[0].Fields = append(changes.Changes[0].Fields, result.Field{
		Status: result.Changed, Old: awkward + "\na", New: awkward + "\nb",
	})
	for _, value := range []any{report, changes, explanations} {
		spoil(reflect.ValueOf(value))
	}
	all := writers(report, changes, explanations, style)
	all["findings.text"] = func(w io.Writer) error { return Findings(w, []result.Finding{{Message: awkward}}, style) }
	all["edits.text"] = func(w io.Writer) error {
		return Edits(w, []result.Edit{{File: awkward, Before: "\x1b[2J\n::ODD::\na", After: "\x1b[2J\n::ODD::\nb"}},
			style)
	}
	return all
}

func TestNothingSteersTerminalOrRunner(t *testing.T) {
	ownColor := regexp.MustCompile("\x1b\\[[0-9;]+m")
	command := regexp.MustCompile(`(?m)^\s*::ODD|##\[`)
	for _, style := range []Style{{}, {Color: true, Width: 80}} {
		for name, write := range spoiled(style) {
			got := output(t, write)
			if style.Color {
				got = ownColor.ReplaceAllString(got, "")
			}
			if strings.HasSuffix(name, ".yaml") {
				// Data has to read back as it is, and the YAML library leaves these alone.
				got = strings.NewReplacer("\u202e", "", "##[", "", "::ODD", "").Replace(got)
			}
			if i := strings.IndexFunc(got, func(r rune) bool { return r != '\n' && steers(r) }); i >= 0 {
				t.Errorf("%s has a control character: %q", name, got[i:min(i+20, len(got))])
			}
			if command.MatchString(got) {
				t.Errorf("%s has the command %q", name, command.FindString(got))
			}
		}
	}
}

func TestJSONKeepsText(t *testing.T) {
	got := object.String(decoded(t, spoiled(Style{})["clusters.json"]), "0", "name")
	if want := strings.ToValidUTF8(awkward, "\ufffd") + "clusters/prod"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestMarkupStaysText(t *testing.T) {
	all := spoiled(Style{})
	for decoder := xml.NewDecoder(strings.NewReader(output(t, all["test.junit"]))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if start, _ := token.(xml.StartElement); err != nil || start.Name.Local == "ODD" {
			t.Fatalf("JUnit has %v, %v", token, err)
		}
	}

	// What is left once the places for text are taken out must be ours alone.
	for name, places := range map[string]string{
		"graph.mermaid": `"[\pL\d ,./#;-]*(<br>[\pL\d ,./#;-]*)?"`,
		"graph.dot":     `"([^"\\\n]|\\.)*"`,
		"diff.html":     `>[^<>]*`,
	} {
		if rest := regexp.MustCompile(places).ReplaceAllString(output(t, all[name]), ""); strings.Contains(rest,
			"ODD") {
			t.Errorf("%s has markup from the repository: %s", name, rest)
		}
	}
	encodedLink := regexp.MustCompile(`(?m)^\[\]\([\w./%~-]+#L\d+\)$`)
	rest := encodedLink.ReplaceAllString(outsideCode(output(t, all["diff.markdown"])), "")
	if strings.Contains(rest, "ODD") ||
		!strings.HasSuffix(rest, "</details>\n") {
		t.Errorf("Markdown has markup from the repository: %s", rest)
	}

	annotation := regexp.MustCompile(`^::(error|warning) (file=[^:,]+,)?(line=\d+,)?(col=\d+,)?title=[^:,]+::`)
	for line := range strings.Lines(output(t, all["test.github"])) {
		if strings.HasPrefix(line, "::") && (!annotation.MatchString(line) || strings.Contains(line, " %0AODD")) {
			t.Errorf("bad annotation %q", line)
		}
	}
}

// outsideCode drops code blocks, spans and elements, by CommonMark's rules.
func outsideCode(markdown string) string {
	ticks, element := regexp.MustCompile("`+"), regexp.MustCompile("<code>[^<>]*</code>")
	var rest strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, "`") == "" {
				fence = ""
			}
		case strings.HasPrefix(line, "```"):
			fence = ticks.FindString(line)
		case strings.HasPrefix(line, "<details"):
			rest.WriteString(element.ReplaceAllString(line, ""))
		default:
			open, done := "", 0
			for _, run := range ticks.FindAllStringIndex(line, -1) {
				if open == "" {
					rest.WriteString(line[done:run[0]])
					open, done = line[run[0]:run[1]], run[0]
				} else if open == line[run[0]:run[1]] {
					open, done = "", run[1]
				}
			}
			rest.WriteString(line[done:])
		}
	}
	return rest.String()
}
