package engine

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/object"
)

// built is what kustomize made, before Flux changes it.
type built struct {
	objects []*object.Object
	// placeholders stand for the values in encrypted files.
	placeholders object.Placeholders
	// unquoted has, for typed substitution, the expressions that were written
	// without quotes.
	unquoted map[string]bool
	// kinds is set if the build can stand for one with decryption, and with patches for other kinds.
	kinds *kustomize.Kinds
}

// hashSuffix matches the ten characters that kustomize's hasher appends.
var hashSuffix = regexp.MustCompile(`-[bcdfghkmt24-9]{10}$`)

// Unhashed returns a generated name less its hash suffix.
func Unhashed(name string) string { return hashSuffix.ReplaceAllString(name, "") }

// A Summary has the few facts about a build that tell the rules whether a closer
// look is worthwhile.
type Summary struct {
	// Generators are the names that generators are given, and Generated those that
	// their ConfigMaps and Secrets end up with, if they have a hash.
	Generators []string
	Generated  []object.ID
	// Vars are kustomize's own vars, each with the file that declares it.
	Vars []Var
	// Copies says that a replacement or a var reads a Secret's data, or may.
	Copies bool
	// NamedPatches has the [PatchKey] of each patch that selects by name. TargetMissing
	// says that one of them may select nothing.
	NamedPatches  []string
	TargetMissing bool
	// PatchFiles are the files that the layers take patches from.
	PatchFiles []string
	// IsLenient says that kustomize would refuse the root's file, were it not for Flux.
	IsLenient bool
}

// A Var is an entry of a kustomization's vars.
type Var struct{ Name, File string }

func summarize(out *kustomize.Output, typed bool) (*Rendering, error) {
	rendering := &Rendering{built: &built{unquoted: map[string]bool{}}}
	summary := &rendering.Build.Summary
	summary.IsLenient = out.Layers[0].IsRefusedAsBase
	var targets []*types.Selector
	renames, moves := false, false
	for _, layer := range out.Layers {
		renames = renames || layer.NamePrefix != "" || layer.NameSuffix != "" || len(layer.Transformers) > 0
		moves = moves || layer.Namespace != ""
		for _, generator := range layer.DataGenerators() {
			summary.Generators = append(summary.Generators, generator.Name)
		}
		for _, ref := range layer.References() {
			if strings.HasPrefix(ref.Field[0], "patches") {
				summary.PatchFiles = append(summary.PatchFiles, layer.Resolve(ref.Target))
			}
		}
		for _, variable := range layer.Vars { //nolint:staticcheck // deprecated, but still built
			summary.Vars = append(summary.Vars, Var{variable.Name, layer.File})
		}
		for _, patch := range slices.Concat(layer.Patches, layer.PatchesJson6902) { //nolint:staticcheck // deprecated, but still built
			if kustomize.SelectsByName(patch) {
				summary.NamedPatches = append(summary.NamedPatches, PatchKey(patch))
				targets = append(targets, patch.Target)
			}
		}
	}
	generates := len(summary.Generators) > 0
	for _, resource := range out.Resources.Resources() {
		fields, err := out.Fields(resource)
		if err != nil {
			return nil, err
		}
		o, err := object.New(fields)
		if err != nil {
			return nil, err
		}
		rendering.built.objects = append(rendering.built.objects, o)
		if generates && (o.Is("", "ConfigMap") || o.Is("", "Secret")) && hashSuffix.MatchString(o.Name) {
			summary.Generated = append(summary.Generated, o.ID())
		}
		if typed {
			NoteUnquoted(resource.YNode(), rendering.built.unquoted)
		}
	}
	summary.TargetMissing = slices.ContainsFunc(targets, func(target *types.Selector) bool {
		// A patch sees an object as it is before its own layer renames or moves it.
		return renames || moves && target.Namespace != "" || !surelySelects(target, rendering.built.objects)
	})
	return rendering, nil
}

// PatchKey is equal for equal patches, whichever build they are in.
func PatchKey(patch types.Patch) string {
	return cache.KeyOf(patch.Patch, patch.Path, patch.Target.String()).Part()
}

// NoteUnquoted notes for each scalar with an expression whether it is always
// written without quotes.
func NoteUnquoted(node *kyaml.Node, unquoted map[string]bool) {
	if strings.HasPrefix(node.Value, "${") {
		sofar, seen := unquoted[node.Value]
		unquoted[node.Value] = node.Style == 0 && (sofar || !seen)
	}
	for _, child := range node.Content {
		NoteUnquoted(child, unquoted)
	}
}

// surelySelects reports whether a patch's target is among some objects. It does not
// evaluate patterns or selectors.
func surelySelects(target *types.Selector, objects []*object.Object) bool {
	if target.LabelSelector != "" || target.AnnotationSelector != "" {
		return false
	}
	allows := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return slices.ContainsFunc(objects, func(o *object.Object) bool {
		hasName := o.Name == target.Name && allows(target.Namespace, o.Namespace)
		hasKind := allows(target.Kind, o.Kind) && allows(target.Group, o.Group())
		return hasName && hasKind && strings.HasSuffix(o.APIVersion, target.Version)
	})
}
