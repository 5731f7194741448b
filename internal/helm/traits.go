package helm

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
)

// Traits say what a chart may do, whatever its values. They err on the side of
// "may", and do not count objects that a release gives in its values.
type Traits struct {
	DefinesCRDs   bool
	CRDGroups     []string // nil with DefinesCRDs means any group
	TemplatedCRDs bool     // some are not in crds/
	MayEmitFlux   bool     // objects of Flux or Flux Operator
	AsksAPIs      bool     // through .Capabilities.APIVersions
	LookupKinds   []string // "*" means any kind
	Namespaces    []string // those that it names itself
}

// Traits scans a chart's bytes, without parsing or rendering them. Its errors are
// like those of [Renderer.Render].
func (r *Renderer) Traits(c Chart) (Traits, error) {
	s := traitScan{groups: map[string]bool{}, kinds: map[string]bool{}, namespaces: map[string]bool{}}
	err := recovered(func() error {
		l, err := r.withDependencies(c)
		if err != nil {
			return err
		}
		l.each(func(l *loaded) {
			s.template(l.valuesText)
			for _, file := range l.chart.Templates {
				s.template(file.Data)
			}
			for _, file := range l.chart.Files {
				s.file(file)
			}
		})
		for _, name := range c.valuesFiles() {
			if data, _, err := readValuesFile(c, l, name); err == nil {
				s.template(data)
			}
		}
		return nil
	})
	if err != nil {
		return Traits{}, classify(context.Background(), Load, err)
	}
	if !s.groups["*"] {
		s.CRDGroups = slices.Sorted(maps.Keys(s.groups))
	}
	if s.LookupKinds = slices.Sorted(maps.Keys(s.kinds)); s.kinds["*"] {
		s.LookupKinds = []string{"*"}
	}
	s.Namespaces = slices.Sorted(maps.Keys(s.namespaces))
	return s.Traits, nil
}

type traitScan struct {
	Traits
	groups, kinds, namespaces map[string]bool
}

// file scans a file outside templates/, which a template can still print.
func (s *traitScan) file(file *common.File) {
	switch {
	case strings.HasPrefix(file.Name, "crds/"):
		s.crds(asString(file.Data))
	case !strings.EqualFold(path.Ext(file.Name), ".md") && !bytes.Contains(file.Data[:min(len(file.Data), 512)], []byte{0}):
		s.template(file.Data)
	}
}

func (s *traitScan) template(data []byte) {
	text := asString(data)
	s.TemplatedCRDs = s.crds(text) || s.TemplatedCRDs
	for before, after := range occurrences(text, "fluxcd.") {
		// Annotations and RBAC rules name these groups too, but without a version.
		rest, isGroup := strings.CutPrefix(strings.TrimPrefix(after, "controlplane."), "io/")
		versioned := isGroup && (strings.HasPrefix(rest, "{{") || strings.HasPrefix(rest, "%") || len(rest) > 1 && rest[0] == 'v' && rest[1] <= '9')
		s.MayEmitFlux = s.MayEmitFlux || versioned || strings.Contains(before, "apiVersion")
	}
	for _, after := range occurrences(text, "amespace: ") {
		words := strings.Fields(after)
		for i, word := range words {
			// It is the whole value, or a quoted default in an action.
			if name := strings.Trim(word, `"'()`); isWord(name) && name[0] != '.' && (i == 0 || strings.Contains(word, `"`)) {
				s.namespaces[name] = true
			}
		}
	}
	if !strings.Contains(text, "{{") {
		return
	}
	s.AsksAPIs = s.AsksAPIs || strings.Contains(text, "APIVersions")
	for _, after := range occurrences(text, ".Capabilities") {
		s.AsksAPIs = s.AsksAPIs || !strings.HasPrefix(after, ".") // Used whole, it holds the list.
	}
	for at := 0; ; {
		i := strings.Index(text[at:], "lookup")
		if i < 0 {
			return
		}
		start := at + i
		at = start + len("lookup")
		isName := start > 0 && strings.IndexByte("{( \t\n|=", text[start-1]) >= 0 && at+1 < len(text) && text[at] <= ' '
		// Braces in a string before it mislead inAction.
		if isName && (inAction(text[:start]) || text[start-1] == '(' && strings.IndexByte(`"$.(`, text[at+1]) >= 0) {
			s.kinds[lookupKind(text[at:min(len(text), at+256)])] = true
		}
	}
}

// inAction reports whether a template's text ends inside {{ and }}.
func inAction(text string) bool {
	for i := len(text) - 1; i > 0; i-- {
		if (text[i] == '{' || text[i] == '}') && text[i-1] == text[i] {
			return text[i] == '{'
		}
	}
	return false
}

// lookupKind returns the kind in the arguments of a call of lookup, or "*".
func lookupKind(arguments string) string {
	words := strings.Fields(arguments)
	if len(words) < 2 || strings.ContainsAny(words[0], "(") {
		return "*"
	}
	if kind := strings.Trim(words[1], `"`); len(kind) == len(words[1])-2 && isWord(kind) {
		return kind
	}
	return "*"
}

// crds notes the groups of the CRDs in text, and reports whether there are any.
func (s *traitScan) crds(text string) (some bool) {
	const kind = "CustomResourceDefinition"
	if !strings.Contains(text, kind) {
		return false
	}
	for _, document := range splitDocuments(text) {
		for before, after := range occurrences(document, kind) {
			onItsOwn := strings.Trim(before+after, " \r\"'") == "" && strings.Contains(document, "apiextensions.k8s.io")
			quotedInAction := strings.HasSuffix(before, `"`) && strings.Contains(before, ":=")
			isKind := onItsOwn || quotedInAction || strings.Contains(strings.ToLower(before), "kind")
			if isKind && !strings.HasPrefix(strings.TrimSpace(before), "#") && !strings.HasPrefix(after, "s") {
				s.DefinesCRDs, s.groups[crdGroup(document)], some = true, true, true
			}
		}
	}
	return some
}

// crdGroup returns spec.group if the document has one plain line for it, or "*".
func crdGroup(document string) string {
	_, rest, found := strings.Cut(document, "\n  group: ")
	line, rest, _ := strings.Cut(rest, "\n")
	if group := strings.Trim(line, "\"' \r"); found && isWord(group) && !strings.Contains(rest, "\n  group: ") {
		return group
	}
	return "*"
}

func isWord(text string) bool { return text != "" && strings.Trim(text, letters+digits+".-") == "" }

// occurrences gives the rest of the line before and after each occurrence of a
// word, up to a width.
func occurrences(text, word string) func(yield func(before, after string) bool) {
	const width = 200
	return func(yield func(string, string) bool) {
		for {
			before, rest, found := strings.Cut(text, word)
			if !found {
				return
			}
			before = before[max(0, len(before)-width):]
			after, _, _ := strings.Cut(rest[:min(len(rest), width)], "\n")
			if !yield(before[strings.LastIndexByte(before, '\n')+1:], after) {
				return
			}
			text = rest
		}
	}
}
