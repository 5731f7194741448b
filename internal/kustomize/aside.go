package kustomize

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// The schemas of CRDs are most of what a build loads, in gotk-components.yaml above all, and
// kustomize copies them again and again. So each is set aside, and a word goes through the
// build in its place. If the build could have touched one, it starts again with them all in.
// This saves a fifth of the CPU time of a fleet that has one for each cluster.

const (
	schemaKey     = "openAPIV3Schema"
	standInPrefix = "schema-set-aside-by-preflux-"
)

// errWhole starts a build again without any shortcut.
var errWhole = errors.New("the build needs its files whole")

// An asideSchema is the text of a schema, and the file that it was taken from.
type asideSchema struct {
	text string
	from *text
}

// setSchemasAside returns a file's data with a word for each large schema.
func (f *fileSystem) setSchemasAside(file *text) []byte {
	whole := string(file.data)
	if !strings.Contains(whole, schemaKey) || strings.Contains(whole, standInPrefix) {
		return file.data
	}
	return []byte(plainyaml.ReplaceCRDs(whole, func(document string) string {
		return plainyaml.CutBlocks(document, schemaKey, plainyaml.RoundTrip, func(block string) string {
			word := standInPrefix + strconv.Itoa(len(f.output.aside))
			f.output.aside[word] = asideSchema{block, file}
			return word
		})
	}))
}

// standInsOf returns the words that are where a CRD's schemas belong.
func standInsOf(r *resource.Resource) (words []string) {
	if r.GetKind() != "CustomResourceDefinition" {
		return nil
	}
	versions, _ := r.Pipe(kyaml.Lookup("spec", "versions")) // One without any has no schemas.
	for _, version := range versions.Content() {
		schema, _ := kyaml.NewRNode(version).Pipe(kyaml.Lookup("schema", schemaKey))
		if word := kyaml.GetValue(schema); strings.HasPrefix(word, standInPrefix) {
			words = append(words, word)
		}
	}
	return words
}

// mayPatch ends the build if a patch selects an object whose schema is set aside.
func (f *fileSystem) mayPatch(targets ...*resource.Resource) error {
	lacksSchema := func(r *resource.Resource) bool { return len(standInsOf(r)) > 0 }
	if len(f.output.aside) > 0 && slices.ContainsFunc(targets, lacksSchema) {
		return f.fail(errWhole)
	}
	return nil
}

// standInsAreIntact reports whether each word is in its place, as often as its file was loaded, and
// nowhere else. One that a generator has read is missing, and one that was copied is elsewhere.
func (out *Output) standInsAreIntact() bool {
	inPlace := map[string]int{}
	for _, r := range out.Resources.Resources() {
		words := standInsOf(r)
		if countStandIns(r.YNode()) != len(words) {
			return false
		}
		for _, word := range words {
			inPlace[word]++
		}
	}
	for word, schema := range out.aside {
		if inPlace[word] != schema.from.loads {
			return false
		}
		delete(inPlace, word)
	}
	return len(inPlace) == 0
}

func countStandIns(node *kyaml.Node) int {
	count := strings.Count(node.Value, standInPrefix)
	for _, child := range node.Content {
		count += countStandIns(child)
	}
	return count
}

// Fields is the function [Fields] for one of the output's resources, with its schemas.
func (out *Output) Fields(r *resource.Resource) (map[string]any, error) {
	fields, err := Fields(&r.RNode)
	if len(out.aside) == 0 {
		return fields, err
	}
	for _, version := range object.List(fields, "spec", "versions") {
		if schema, isAside := out.aside[object.String(version, "schema", schemaKey)]; isAside {
			// It was checked when it was set aside.
			object.Map(version, "schema")[schemaKey], _ = plainyaml.Read(schema.text, plainyaml.RoundTrip)
		}
	}
	return fields, err
}
