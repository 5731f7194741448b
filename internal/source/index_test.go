package source

import (
	"fmt"
	"strings"
	"testing"
)

// everyField is an index as Helm writes it.
const everyField = `apiVersion: v1
entries:
  another:
  - annotations:
      artifacthub.io/changes: |
        - kind: added
          description: a thing
      category: Database
    apiVersion: v2
    appVersion: "1.0"
    created: "2021-01-01T00:00:00.5Z"
    dependencies:
    - condition: redis.enabled
      import-values:
      - child: a
        parent: b
      name: redis
      repository: https://charts.test
      tags:
      - cache
      version: 1.x
    deprecated: true
    description: A text that is long enough to be
      folded
    digest: abcd
    keywords: []
    maintainers:
    - email: a@example.com
      name: a
    - name: b
    name: another
    urls:
    - https://charts.test/another.tgz
    version: 3.0.0
  app:
  - name: app
    urls:
    - app.tgz
    version: 1.0.0
  empty: []
generated: "2021-01-01T00:00:00Z"
serverInfo:
  contextPath: /charts
`

// The cut must never accept an index, or give an entry, that parsing it whole does not.
func TestCuttingAnIndexEqualsParsingIt(t *testing.T) {
	if cutIndex([]byte(everyField)) == nil {
		t.Fatal("an ordinary index is parsed whole")
	}
	ordinary := strings.Replace(everyField, "      import-values:\n      - child: a\n        parent: b\n", "", 1)
	if !new(entryScanner).isSound(cutIndex([]byte(ordinary))["another"]) {
		t.Error("an ordinary entry is parsed")
	}
	cutEqualsWhole(t, everyField)
	cutEqualsWhole(t, ordinary)
}

// cutEqualsWhole edits each line of an index in many ways.
func cutEqualsWhole(t *testing.T, index string) {
	lines := strings.SplitAfter(index, "\n")
	for i, line := range lines {
		indent := line[:len(line)-len(strings.TrimLeft(line, " -"))]
		plain := strings.Repeat(" ", len(indent))
		key, _, _ := strings.Cut(strings.TrimRight(line, "\n"), ":")
		for _, edited := range []string{
			line, "", line + line, " " + line, "  " + line, strings.TrimPrefix(line, "  "), "# note\n" + line,
			"---\n" + line, line + plain + "colour: blue\n", line + plain + "- item\n", line + plain + "  a: b\n",
			line + plain + "  - item\n", indent + "colour: blue\n", key + ": text\n", key + ": [a]\n",
			key + ": {a: b}\n", key + ":\n", key + ": null\n", key + ": 1.0\n", key + ": *alias\n",
			key + ": \"open\n", key + ": 'a' b\n", key + ": no\n", key + ": 0x1f\n", key + ": 1_0e3\n",
			key + ": .inf\n", key + ": a # b\n", key + ": |\n", key + ": \"\\q\"\n", key + ": a\x01\n",
			key + ": \xff\n", key + ": é\n", key + ": &anchor a\n", line + "\n", line + plain + "         \n",
			line + plain + "  # note\n", "\t" + line, strings.TrimPrefix(line, " "),
			strings.Replace(line, "\n", "\r\n", 1), indent + "null: a\n",
		} {
			data := []byte(strings.Join(lines[:i], "") + edited + strings.Join(lines[i+1:], ""))
			whole, wantErr := parseIndex(data)
			text, err := readIndex(data)
			if (err == nil) != (wantErr == nil) {
				t.Errorf("with %q for line %d, the error is %v, want %v", edited, i+1, err, wantErr)
				continue
			}
			for name, want := range whole {
				got, err := text.entries(name)
				if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("with %q for line %d, %s is %v, %v, want %v", edited, i+1, name, got, err, want)
				}
			}
		}
	}
}

func TestIndexIsReadAsFluxReadsIt(t *testing.T) {
	t.Parallel()
	with := func(old, replacement string) outcome {
		return serveIndex(t, strings.Replace(everyField, old, replacement, 1)).run().chart(charts, "app", "")
	}
	with("", "").at("1.0.0")
	with("digest: abcd", "colour: blue").fails("spec.url", `unknown field "colour"`)
	with("- name: b", "- nick: b").fails("spec.url", `unknown field "nick"`)
	with("- name: app", "- name: app\n    type: plugin").fails("spec.chart", "no valid entry", "type")
	with("- name: app", "- version: 2.0.0\n  - name: app").at("1.0.0")
	const inJSON = `{"apiVersion": "v1", "colour": "blue",
		"entries": {"app": [{"name": "app", "version": "1.0.0", "urls": ["app.tgz"]}]}}`
	serveIndex(t, inJSON).run().chart(charts, "app", "").at("1.0.0")
}

func BenchmarkIndex(b *testing.B) {
	data := []byte(largeIndex(50))
	b.Run("cut", func(b *testing.B) {
		for b.Loop() {
			must(must(readIndex(data)).entries("app7"))
		}
	})
	b.Run("whole", func(b *testing.B) {
		for b.Loop() {
			must(parseIndex(data))
		}
	})
}
