package engine

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/object"
)

// built is what kustomize made, before Flux changes it.
type built struct {
	objects []*object.Object
	// unquoted has, for typed substitution, the expressions that were written
	// without quotes.
	unquoted map[string]bool
}

// hashSuffix matches the ten characters that kustomize's hasher appends.
var hashSuffix = regexp.MustCompile(`-[bcdfghkmt24-9]{10}$`)

// Unhashed returns a generated name less its hash suffix.
func Unhashed(name string) string { return hashSuffix.ReplaceAllString(name, "") }

// summarize keeps of a build the objects, and the few facts that tell the rules
// whether a closer look is worthwhile.
func summarize(out *kustomize.Output, typed bool) (*Rendering, error) {
	rendering := &Rendering{built: &built{unquoted: map[string]bool{}}}
	generates := false
	for _, layer := range out.Layers {
		generates = generates || len(layer.ConfigMapGenerator)+len(layer.SecretGenerator) > 0
		for _, variable := range layer.Vars { //nolint:staticcheck // deprecated, but still built
			rendering.Vars = append(rendering.Vars, variable.Name)
		}
		patches := slices.Concat(layer.Patches, layer.PatchesJson6902) //nolint:staticcheck // deprecated, but still built
		rendering.NamedPatches = rendering.NamedPatches || slices.ContainsFunc(patches, SelectsByName)
	}
	for _, resource := range out.Resources.Resources() {
		fields, err := kustomize.Fields(&resource.RNode)
		if err != nil {
			return nil, err
		}
		o, err := object.New(fields)
		if err != nil {
			return nil, err
		}
		rendering.built.objects = append(rendering.built.objects, o)
		if generates && (o.Is("", "ConfigMap") || o.Is("", "Secret")) && hashSuffix.MatchString(o.Name) {
			rendering.Generated = append(rendering.Generated, o.ID())
		}
		if typed {
			NoteUnquoted(resource.YNode(), rendering.built.unquoted)
		}
	}
	return rendering, nil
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

// SelectsByName reports whether a patch is for particular objects, and not a
// blanket one that may well select nothing.
func SelectsByName(patch types.Patch) bool {
	return patch.Target != nil && patch.Target.Name != "" && !strings.ContainsAny(patch.Target.Name, "*+|")
}
