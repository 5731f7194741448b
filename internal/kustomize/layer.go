package kustomize

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/object"
)

// A Layer is one kustomization file, as it was loaded.
type Layer struct {
	types.Kustomization
	File      string
	Generated bool  // Flux made the file up from a directory's contents
	Err       error // why the file does not parse
	// IsRefusedAsBase says that the root's file builds only because Flux reads it leniently.
	IsRefusedAsBase bool

	fromSpec map[string]object.Path // by field or list item
}

// Resolve returns the name in the tree of something that the layer refers to.
// It begins with ".." if that is outside the tree.
func (l *Layer) Resolve(ref string) string { return path.Join(path.Dir(l.File), ref) }

// InSpec returns where a field of the layer is in the Flux Kustomization, if it
// came from there and not from the file.
func (l *Layer) InSpec(field object.Path) (object.Path, bool) {
	for n := 1; n <= min(2, len(field)); n++ {
		if from, found := l.fromSpec[field[:n].String()]; found {
			return from.Child(field[n:]...), true
		}
	}
	return nil, false
}

// A Reference is a path or URL in a kustomization file.
type Reference struct {
	Field  object.Path
	Target string
	Base   bool // it may be a directory
	Secret bool // Flux decrypts it
	Env    bool // it is a generator's env file
}

// References lists the files and directories that the layer names.
func (l *Layer) References() []Reference {
	var refs []Reference
	k := l.Kustomization
	mapReferences(&k, func(ref Reference) string {
		refs = append(refs, ref)
		return ref.Target
	})
	return refs
}

// mapReferences replaces each reference by what change returns. It copies the
// lists that it writes to, which k may share.
func mapReferences(k *types.Kustomization, change func(Reference) string) {
	one := func(target *string, ref Reference) {
		// Inline YAML may stand where a path does.
		ref.Target = *target
		if *target != "" && !strings.ContainsAny(*target, "\n") && !strings.HasPrefix(*target, "{") {
			*target = change(ref)
		}
	}
	list := func(targets *[]string, ref Reference, field ...string) {
		*targets = slices.Clone(*targets)
		for i := range *targets {
			ref.Field = object.Path(field).Index(i)
			one(&(*targets)[i], ref)
		}
	}
	patches := func(all *[]types.Patch, field string) {
		*all = slices.Clone(*all)
		for i := range *all {
			one(&(*all)[i].Path, Reference{
				Field: object.Path{field}.Index(i).Child("path"), Secret: field == "patches",
			})
		}
	}
	generator := func(sources *types.KvPairSources, field object.Path, secret bool) {
		list(&sources.EnvSources, Reference{Secret: secret, Env: true}, field.Child("envs")...)
		one(&sources.EnvSource, Reference{Field: field.Child("env"), Secret: secret, Env: true})
		sources.FileSources = slices.Clone(sources.FileSources)
		for i, source := range sources.FileSources {
			key := source[:strings.Index(source, "=")+1]
			target := source[len(key):]
			one(&target, Reference{Field: field.Child("files").Index(i), Secret: secret})
			sources.FileSources[i] = key + target
		}
	}

	list(&k.Resources, Reference{Base: true}, "resources")
	list(&k.Bases, Reference{Base: true}, "bases") //nolint:staticcheck // deprecated, but still built
	list(&k.Configurations, Reference{}, "configurations")
	list(&k.Crds, Reference{}, "crds")
	k.ConfigMapGenerator = slices.Clone(k.ConfigMapGenerator)
	k.SecretGenerator = slices.Clone(k.SecretGenerator)
	for i := range k.ConfigMapGenerator {
		generator(&k.ConfigMapGenerator[i].KvPairSources, object.Path{"configMapGenerator"}.Index(i), false)
	}
	for i := range k.SecretGenerator {
		generator(&k.SecretGenerator[i].KvPairSources, object.Path{"secretGenerator"}.Index(i), true)
	}
	list(&k.Generators, Reference{Base: true}, "generators")
	list(&k.Components, Reference{Base: true}, "components")
	merges := slices.Clone(k.PatchesStrategicMerge) //nolint:staticcheck // deprecated, but still built
	for i := range merges {
		one((*string)(&merges[i]), Reference{Field: object.Path{"patchesStrategicMerge"}.Index(i)})
	}
	k.PatchesStrategicMerge = merges //nolint:staticcheck // deprecated, but still built
	patches(&k.Patches, "patches")
	patches(&k.PatchesJson6902, "patchesJson6902") //nolint:staticcheck // deprecated, but still built
	k.Replacements = slices.Clone(k.Replacements)
	for i := range k.Replacements {
		one(&k.Replacements[i].Path, Reference{Field: object.Path{"replacements"}.Index(i).Child("path")})
	}
	list(&k.Transformers, Reference{Base: true}, "transformers")
	list(&k.Validators, Reference{Base: true}, "validators")
	if schema, found := k.OpenAPI["path"]; found && len(k.OpenAPI) == 1 {
		one(&schema, Reference{Field: object.Path{"openapi", "path"}})
		k.OpenAPI = map[string]string{"path": schema}
	}
}

// A DataGenerator is an entry of configMapGenerator or secretGenerator.
type DataGenerator struct {
	types.GeneratorArgs
	Kind  string
	Field object.Path
}

// DataGenerators lists the layer's generators of ConfigMaps and Secrets.
func (l *Layer) DataGenerators() (all []DataGenerator) {
	for i, generator := range l.ConfigMapGenerator {
		all = append(all, DataGenerator{
			generator.GeneratorArgs, "ConfigMap", object.Path{"configMapGenerator"}.Index(i),
		})
	}
	for i, generator := range l.SecretGenerator {
		all = append(all, DataGenerator{generator.GeneratorArgs, "Secret", object.Path{"secretGenerator"}.Index(i)})
	}
	return all
}

// Unmarshal reads a kustomization or a plugin's configuration as sigs.k8s.io/yaml does, and
// faster if it is plain and each field has the type that it should.
func Unmarshal[T any](data []byte, into *T) error {
	if value, ok := plainyaml.Read(string(data), plainyaml.Kubernetes); ok {
		trial := *into
		if text, err := object.EncodeJSON(value); err == nil && json.Unmarshal(text, &trial) == nil {
			*into = trial
			return nil
		}
	}
	return yaml.Unmarshal(data, into)
}

// SelectsByName reports whether a patch is for particular objects, and not a
// blanket one that may well select nothing.
func SelectsByName(patch types.Patch) bool {
	return patch.Target != nil && patch.Target.Name != "" && !strings.ContainsAny(patch.Target.Name, "*+|")
}
