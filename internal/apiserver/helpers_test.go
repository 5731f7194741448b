package apiserver

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/preflux/preflux/object"
)

// recordedVersion is the Kubernetes whose verdicts the tests hold.
const recordedVersion = "1.34.3"

func server(t testing.TB, version string) *Server {
	t.Helper()
	s, err := New(version)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func decode(t testing.TB, text string) any {
	t.Helper()
	value, err := object.DecodeYAML([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

func build(t testing.TB, fields any) *object.Object {
	t.Helper()
	o, err := object.New(object.Map(fields))
	if err != nil {
		t.Fatal(err)
	}
	return o.Holding(object.Placeholders{}.With(placeholderText.FindAllString(string(o.JSON()), -1)...))
}

// In these tests, whatever looks like a placeholder is one.
var placeholderText = regexp.MustCompile(`unknown--[a-z]+`)

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// samples are the objects of testdata/valid.yaml, by KIND/NAME.
type samples map[string]*object.Object

func loadSamples(t testing.TB) samples {
	t.Helper()
	all := samples{}
	for document := range strings.SplitSeq(readFile(t, "testdata/valid.yaml"), "\n---\n") {
		o, err := object.New(object.Map(decode(t, document+"\n")))
		if err != nil {
			t.Fatal(err)
		}
		all[o.Kind+"/"+o.Name] = o
	}
	return all
}

func (s samples) crd(o *object.Object) *object.Object {
	if o.Kind == "Pool" {
		return s["CustomResourceDefinition/pools.example.com"]
	}
	return nil
}

// edit returns a sample with changes, written as "KIND/NAME PATH=YAML; PATH=YAML".
// A path alone removes its field, and ~ stands for spec.template.spec.
func (s samples) edit(t testing.TB, text string) *object.Object {
	t.Helper()
	name, changes, _ := strings.Cut(text, " ")
	if s[name] == nil {
		t.Fatalf("there is no %s", name)
	}
	fields := s[name].Fields()
	for change := range strings.SplitSeq(changes, "; ") {
		dotted, value, sets := strings.Cut(change, "=")
		at := object.Path(strings.Split(strings.Replace(dotted, "~", "spec.template.spec.", 1), "."))
		if _, found := object.Get(fields, at[:len(at)-1]...); !found {
			t.Fatalf("%s has no place for %s", name, at)
		}
		if sets {
			object.Set(fields, at, decode(t, value))
		} else {
			delete(object.Map(fields, at[:len(at)-1]...), at[len(at)-1])
		}
	}
	return build(t, fields)
}

// A tableCase is an unindented line of a file, with the indented lines below it.
type tableCase struct{ edit, want string }

func readTable(t testing.TB, name string) (cases []tableCase) {
	t.Helper()
	for line := range strings.Lines(readFile(t, name)) {
		if want, indented := strings.CutPrefix(line, "  "); indented {
			cases[len(cases)-1].want += want
		} else if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			cases = append(cases, tableCase{edit: line})
		}
	}
	return cases
}

func describeProblems(problems []Problem) string {
	var text strings.Builder
	for _, p := range problems {
		text.WriteString(strings.Replace(p.Message, "spec.template.spec.", "~", 1))
		if p.Hint != "" {
			text.WriteString(" | " + p.Hint)
		}
		if p.WrongType {
			text.WriteString(" [type]")
		}
		if p.ServerSideOnly {
			text.WriteString(" [server-side]")
		}
		text.WriteString("\n")
	}
	return text.String()
}
