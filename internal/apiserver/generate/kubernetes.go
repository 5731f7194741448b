package main

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tables collects the rows of each generated table.
type tables struct{ kinds, lists []string }

func writeKubernetes() error {
	var t tables
	for _, source := range []struct{ module, packages string }{
		{"k8s.io/api", "*/v[0-9]*"},
		{"k8s.io/apimachinery", "pkg/apis/meta/v1"},
		{"k8s.io/apiextensions-apiserver", "pkg/apis/apiextensions/v[0-9]*"},
	} {
		root, err := moduleField(source.module, "Dir")
		if err != nil {
			return err
		}
		dirs, err := filepath.Glob(filepath.Join(root, source.packages))
		if err != nil {
			return err
		}
		for _, dir := range dirs {
			if filepath.Base(filepath.Dir(dir)) == "testdata" {
				continue
			}
			if err := t.readPackage(dir); err != nil {
				return err
			}
		}
	}
	version, err := moduleField("k8s.io/api", "Version")
	if err != nil {
		return err
	}
	var body bytes.Buffer
	fmt.Fprintf(&body, "// DefaultVersion is the version of Kubernetes whose types are linked.\nconst "+
		"DefaultVersion = \"1.%s.0\"\n\n", strings.Split(version, ".")[1])
	fmt.Fprintf(&body, "var generatedKinds = []builtinKind{\n%s}\n\n", strings.Join(t.kinds, ""))
	fmt.Fprintf(&body, "var listMarkers = []listMarker{\n%s}\n", strings.Join(t.lists, ""))
	return writeSource("kubernetes_generated.go", &body)
}

var markerPattern = regexp.MustCompile(`(?m)^\+([^=\s]+)=?(.*)$`)

// markers returns the values of the +name=value lines in comments.
func markers(comments ...*ast.CommentGroup) map[string][]string {
	found := map[string][]string{}
	for _, comment := range comments {
		for _, match := range markerPattern.FindAllStringSubmatch(comment.Text(), -1) {
			found[match[1]] = append(found[match[1]], strings.TrimSpace(match[2]))
		}
	}
	return found
}

func first(values []string) string { return cmp.Or(values...) }

func (t *tables) readPackage(dir string) error {
	names, err := filepath.Glob(filepath.Join(dir, "*types*.go"))
	if err != nil {
		return err
	}
	version := filepath.Base(dir)
	prefix := filepath.Base(filepath.Dir(dir)) + "/" + version + "."
	var group string
	var kinds []func()
	for _, name := range append(names, filepath.Join(dir, "register.go")) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			return err
		}
		previous := file.Name.End()
		for _, declaration := range file.Decls {
			// A type's markers may be in any comment since the last declaration.
			marks := markers(slices.DeleteFunc(slices.Clone(file.Comments), func(c *ast.CommentGroup) bool {
				return c.Pos() < previous || c.Pos() > declaration.Pos()
			})...)
			previous = declaration.End()
			ast.Inspect(declaration, func(node ast.Node) bool {
				switch spec := node.(type) {
				case *ast.ValueSpec:
					if value, ok := stringValue(spec); ok && spec.Names[0].Name == "GroupName" {
						group = value
					}
				case *ast.TypeSpec:
					t.readLists(prefix, spec)
					if marks["genclient"] != nil && marks["genclient:noVerbs"] == nil {
						kinds = append(kinds, func() {
							t.addKind(strings.TrimPrefix(group+"/"+version, "/"), spec.Name.Name, marks)
						})
					}
				}
				return true
			})
		}
	}
	for _, add := range kinds {
		add()
	}
	return nil
}

// stringValue returns the value of X T = "v" or X = T("v").
func stringValue(spec *ast.ValueSpec) (string, bool) {
	if len(spec.Values) != 1 {
		return "", false
	}
	value := spec.Values[0]
	if call, ok := value.(*ast.CallExpr); ok && len(call.Args) == 1 {
		value = call.Args[0]
	}
	literal, ok := value.(*ast.BasicLit)
	if !ok {
		return "", false
	}
	text, err := strconv.Unquote(literal.Value)
	return text, err == nil
}

func (t *tables) addKind(apiVersion, kind string, marks map[string][]string) {
	lifecycle := func(name string) string { return first(marks["k8s:prerelease-lifecycle-gen:"+name]) }
	minor := func(name string) int {
		number, _ := strconv.Atoi(strings.TrimPrefix(lifecycle(name), "1."))
		return number
	}
	introduced, removed := minor("introduced"), minor("removed")
	if strings.Contains(apiVersion, "beta") {
		// Unless stated, deprecation and removal each follow after three releases.
		removed = cmp.Or(removed, cmp.Or(minor("deprecated"), introduced+3)+3)
	}
	t.kinds = append(t.kinds, fmt.Sprintf("{API{%q, %q, %t}, %d, %d},\n", apiVersion, kind,
		marks["genclient:nonNamespaced"] == nil, introduced, removed))
}

// readLists notes the lists in which server-side apply refuses duplicates.
func (t *tables) readLists(prefix string, spec *ast.TypeSpec) {
	structure, ok := spec.Type.(*ast.StructType)
	if !ok {
		return
	}
	for _, field := range structure.Fields.List {
		if field.Tag == nil {
			continue
		}
		tag, marks := reflect.StructTag(strings.Trim(field.Tag.Value, "`")), markers(field.Doc)
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		listType, keys := first(marks["listType"]), marks["listMapKey"]
		if listType == "" && strings.Contains(tag.Get("patchStrategy"), "merge") {
			listType, keys = "map", []string{tag.Get("patchMergeKey")}
		}
		if listType == "map" || listType == "set" {
			t.lists = append(t.lists,
				fmt.Sprintf("{%q, %q},\n", prefix+spec.Name.Name+"."+name, strings.Join(keys, " ")))
		}
	}
}
