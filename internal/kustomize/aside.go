package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// The schemas of CRDs are most of what a build loads, in gotk-components.yaml above all, and
// kustomize copies them again and again. So each is set aside, and a word goes through the
// build in its place. If the build could have touched one, it starts again with them all in.
// This saves a fifth of the CPU time of a fleet that has one for each cluster.
//
// The same goes for the data of a ConfigMap with very many keys, each of which kustomize compares
// with all the others. For 10,000 variables that was two thirds of the time.

const (
	schemaKey     = "openAPIV3Schema"
	dataKey       = "data"
	standInPrefix = "block-set-aside-by-preflux-"
	// fewestLinesOfData is where comparing the keys begins to take longer than parsing them.
	fewestLinesOfData = 1000
)

// errWhole starts a build again without any shortcut.
var errWhole = errors.New("the build needs its files whole")

// An asideBlock is the text of a schema or of some data, and the file that it was taken from.
type asideBlock struct {
	text string
	from *text
}

// setBlocksAside returns a file's data with a word for each large block.
func (f *fileSystem) setBlocksAside(file *text) []byte {
	// A var may stand anywhere, and kustomize takes a word in place of a map as having none.
	if f.needs.vars || bytes.Contains(file.data, []byte(standInPrefix)) {
		return file.data
	}
	cut := func(document, key string) string {
		return plainyaml.CutBlocks(document, key, plainyaml.RoundTrip, func(block string) string {
			word := standInPrefix + strconv.Itoa(len(f.output.aside))
			f.output.aside[word] = asideBlock{block, file}
			return word
		})
	}
	cutSchemas := func(crd string) string { return cut(crd, schemaKey) }
	withoutSchemas := plainyaml.ReplaceDocuments(string(file.data), "CustomResourceDefinition", cutSchemas)
	return []byte(plainyaml.ReplaceDocuments(withoutSchemas, "ConfigMap", func(configMap string) string {
		if f.mayReadData || !hasDataToSetAside(configMap) {
			return configMap
		}
		lean := cut(configMap, dataKey)
		f.hasDataAside = f.hasDataAside || lean != configMap
		return lean
	}))
}

// hasDataToSetAside reports whether a ConfigMap has many lines that are not those of a long text, and
// nothing that has kustomize read its data: an annotation that asks for a hash, or a key that is named for
// containers, in which it looks for images. An escape may spell either.
func hasDataToSetAside(configMap string) bool {
	has := func(text string) bool { return strings.Contains(configMap, text) }
	return strings.Count(configMap, "\n") >= fewestLinesOfData &&
		!slices.ContainsFunc([]string{": |", ": >", internalAnnotation, "ontainers", `\`}, has)
}

// noteSteps keeps the data of ConfigMaps in the build, unless a layer's steps are all known to leave it alone.
func (f *fileSystem) noteSteps(k types.Kustomization) error {
	if isDivisible(k) && !strings.Contains(fmt.Sprint(k.CommonAnnotations), internalAnnotation) {
		return nil
	}
	f.mayReadData = true
	if f.hasDataAside {
		return errWhole
	}
	return nil
}

// mayLoad ends the build if a transformer reads a file of which a block is set aside, such as a patch.
func (f *fileSystem) mayLoad(data []byte) error {
	if len(f.output.aside) > 0 && bytes.Contains(data, []byte(standInPrefix)) {
		return f.fail(errWhole)
	}
	return nil
}

// standInsOf returns the words that are where a CRD's schemas or a ConfigMap's data belong.
func standInsOf(r *resource.Resource) (words []string) {
	note := func(in *kyaml.RNode, at ...string) {
		block, _ := in.Pipe(kyaml.Lookup(at...)) // If it is absent, so is the word.
		if word := kyaml.GetValue(block); strings.HasPrefix(word, standInPrefix) {
			words = append(words, word)
		}
	}
	switch r.GetKind() {
	case "ConfigMap":
		note(&r.RNode, dataKey)
	case "CustomResourceDefinition":
		versions, _ := r.Pipe(kyaml.Lookup("spec", "versions")) // One without any has no schemas.
		for _, version := range versions.Content() {
			note(kyaml.NewRNode(version), "schema", schemaKey)
		}
	}
	return words
}

// mayPatch ends the build if a patch selects an object of which a block is set aside.
func (f *fileSystem) mayPatch(targets ...*resource.Resource) error {
	lacksBlock := func(r *resource.Resource) bool { return len(standInsOf(r)) > 0 }
	if len(f.output.aside) > 0 && slices.ContainsFunc(targets, lacksBlock) {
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
	for word, block := range out.aside {
		if inPlace[word] != block.from.loads {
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

// Fields is the function [Fields] for one of the output's resources, with what was set aside of it.
func (out *Output) Fields(r *resource.Resource) (map[string]any, error) {
	fields, err := Fields(&r.RNode)
	if len(out.aside) == 0 {
		return fields, err
	}
	restore := func(parent map[string]any, key string) {
		if block, isAside := out.aside[object.String(parent, key)]; isAside {
			parent[key], _ = plainyaml.Read(block.text, plainyaml.RoundTrip) // It was checked when it was set aside.
		}
	}
	restore(fields, dataKey)
	for _, version := range object.List(fields, "spec", "versions") {
		restore(object.Map(version, "schema"), schemaKey)
	}
	return fields, err
}
