// Package envsubst substitutes variables in a stream of text, as the flux
// envsubst command does, but knows where YAML documents begin and end.
//
// Call [Stream.Run]. No finding shows a variable's value.
package envsubst

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Stream is one input and the way to substitute in it.
type Stream struct {
	Name          string
	Variables     map[string]string
	Strict, Typed bool
	Server        *apiserver.Server
	Limits        limit.Limits

	substitution *postbuild.Substitution
	names        []string
	findings     []result.Finding
}

// A document is some lines of the input.
type document struct {
	lines  []string
	first  int            // the number of its first line
	fields map[string]any // nil if it is not a YAML map
}

var separator = regexp.MustCompile(`^---(\s|$)`)

// Run returns the substituted text, and what went wrong.
func (s *Stream) Run(input string) (string, []result.Finding, error) {
	if err := s.Limits.CheckFile(s.Name, int64(len(input))); err != nil {
		return "", nil, err
	}
	s.substitution = &postbuild.Substitution{Strict: s.Strict, Limits: s.Limits,
		Lookup: func(name string) (string, bool) {
			value, set := s.Variables[name]
			return value, set
		}}
	for name := range s.Variables {
		s.names = append(s.names, name)
	}
	slices.Sort(s.names)
	documents := split(input)
	outputs, findings := make([]string, len(documents)), make([][]result.Finding, len(documents))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	const documentsPerTask = 64
	for first := 0; first < len(documents); first += documentsPerTask {
		group.Go(func() error {
			// A substitution notes what it has issued, so each task has its own.
			task := *s
			task.substitution = new(*s.substitution)
			for i := first; i < min(first+documentsPerTask, len(documents)); i++ {
				outputs[i] = task.substitute(documents[i])
			}
			findings[first] = task.findings
			return nil
		})
	}
	_ = group.Wait() // No task fails.
	return strings.Join(outputs, ""), slices.Concat(findings...), nil
}

func split(input string) []document {
	var documents []document
	current := document{first: 1}
	for line := range strings.Lines(input) {
		if strings.HasPrefix(line, "---") && separator.MatchString(line) {
			documents = append(documents, current)
			current = document{first: current.first + len(current.lines)}
		}
		// Like flux, end every line with a newline and nothing else.
		if !strings.HasSuffix(line, "\n") || strings.HasSuffix(line, "\r\n") {
			line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r") + "\n"
		}
		current.lines = append(current.lines, line)
	}
	return append(documents, current)
}

func (s *Stream) decode(text string) map[string]any {
	if s.Limits.CheckYAML(s.Name, []byte(text)) != nil {
		return nil
	}
	value, _ := object.DecodeYAML([]byte(text)) // Any text may be substituted in.
	return object.Map(value)
}

func (s *Stream) substitute(d document) string {
	text := strings.Join(d.lines, "")
	if !strings.Contains(text, "$") {
		return text
	}
	d.fields = s.decode(text)
	if postbuild.OptedOut(d.fields) {
		return text
	}
	if s.Typed && d.fields != nil {
		return s.typed(d, text)
	}
	var output strings.Builder
	for i, line := range d.lines {
		if !strings.Contains(line, "$") {
			output.WriteString(line)
			continue
		}
		for _, problem := range s.substitution.Check(strings.TrimSuffix(line, "\n")) {
			s.report(d, problem, i+1)
		}
		expanded, _, _ := s.substitution.ExpandVerbatim(strings.TrimSuffix(line, "\n")) // Check has reported any error.
		output.WriteString(expanded + "\n")
	}
	if d.fields["kind"] != nil {
		for _, problem := range s.substitution.Compare(d.fields, s.decode(output.String())) {
			s.report(d, problem, 0)
		}
	}
	return output.String()
}

func (s *Stream) typed(d document, text string) string {
	var root yaml.Node
	unquoted := map[string]bool{}
	_ = yaml.Unmarshal([]byte(text), &root) // It has been parsed once already.
	engine.NoteUnquoted(&root, unquoted)
	typed := *s.substitution
	typed.Typed = engine.TypedBy(s.Server, unquoted, func(string, string) *object.Object { return nil })
	fields, problems := typed.Apply(s.decode(text))
	for _, problem := range problems {
		s.report(d, problem, 0)
	}
	var printed strings.Builder
	if separator.MatchString(d.lines[0]) {
		printed.WriteString("---\n")
	}
	for _, top := range root.Content {
		s.fill(top, fields)
	}
	encoder := yaml.NewEncoder(&printed)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	_ = encoder.Encode(&root) // What was decoded encodes.
	return printed.String()
}

// fill puts substituted values into a parsed document, which keeps its comments
// and the order of its keys.
func (s *Stream) fill(node *yaml.Node, value any) {
	switch node.Kind {
	case yaml.ScalarNode:
		var filled yaml.Node
		if strings.Contains(node.Value, "${") && filled.Encode(value) == nil {
			node.Kind = filled.Kind
			node.Tag = filled.Tag
			node.Style = filled.Style
			node.Value = filled.Value
			node.Content = filled.Content
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			inner, _ := object.Get(value, strconv.Itoa(i))
			s.fill(item, inner)
		}
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			key := node.Content[i]
			if strings.Contains(key.Value, "${") {
				name, _, _ := s.substitution.ExpandVerbatim(key.Value)
				s.fill(key, name)
			}
			if inner, found := object.Get(value, key.Value); found {
				s.fill(node.Content[i+1], inner)
			} else if key.Value == "<<" {
				key.Tag = ""
				s.fill(node.Content[i+1], value)
			}
		}
	}
}

// report notes a problem on a line of a document, or else at its field.
func (s *Stream) report(d document, problem postbuild.Problem, line int) {
	spot := trace.Spot{Text: strings.Join(d.lines, "")}
	if line == 0 {
		line = trace.LineOf([]byte(spot.Text), trace.Query{Path: problem.Path, Needle: problem.Expression})
	}
	spot.Pos = result.Pos{File: s.Name, Line: d.first + line - 1}
	id := object.ID{Kind: object.String(d.fields, "kind"), Name: object.String(d.fields, "metadata", "name")}
	wanted := apiserver.Any
	if problem.Cause == postbuild.Retyped {
		wanted = s.Server.Wants(object.String(d.fields, "apiVersion"), id.Kind, nil, problem.Path)
	}
	if finding, harmful := check.Substitution(problem, id, spot, wanted, s.names); harmful {
		s.findings = append(s.findings, finding)
	}
}
