package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A SpecError is a failure that belongs to a field of the Flux Kustomization.
type SpecError struct {
	Field   object.Path
	Missing string // the name in the tree that does not exist, if that is the cause
	Message string
	Err     error // the limit that was passed, if that is the cause
}

func (e *SpecError) Error() string { return e.Message }
func (e *SpecError) Unwrap() error { return e.Err }

// prepareRoot does what Flux's Generator does on disk: it finds or generates
// the root file, and merges the spec into it.
func (f *fileSystem) prepareRoot() error {
	if f.in.Spec == nil {
		return nil
	}
	layer, err := f.loadRoot()
	if err != nil {
		return err
	}
	f.addLayer(layer)
	if err := layer.merge(f.in.Tree, f.in.Spec); err != nil {
		return err
	}
	k, _, err := f.adapt(layer)
	if err != nil {
		return err
	}
	f.sorted = k.SortOptions != nil
	data, err := yaml.Marshal(k)
	if err != nil {
		return err
	}
	f.served[layer.File] = &text{name: layer.File, data: data, layer: layer}
	return nil
}

func (f *fileSystem) loadRoot() (*Layer, error) {
	t, dir := f.in.Tree, f.in.Dir
	switch tree.KindOf(t, dir) {
	case tree.Missing:
		return nil, &SpecError{
			Field: object.Path{"spec", "path"}, Missing: dir, Message: fmt.Sprintf("the path %s does not exist", dir),
		}
	case tree.File:
		return nil, &SpecError{
			Field: object.Path{"spec", "path"}, Message: fmt.Sprintf("the path %s is a file, not a directory", dir),
		}
	case tree.Directory:
	}
	layer := &Layer{File: FindFile(t, dir)}
	layer.TypeMeta = types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind}
	if layer.File == "" {
		layer.File, layer.Generated = path.Join(dir, konfig.DefaultKustomizationFileName()), true
		var err error
		layer.Resources, err = Scan(t, dir)
		if len(layer.Resources) == 0 {
			layer.Namespace = "_placeholder" // kustomize refuses a file that says nothing.
		}
		return layer, err
	}
	data, err := t.ReadFile(layer.File)
	if err == nil {
		err = f.in.Limits.CheckYAML(layer.File, data)
	}
	if err == nil {
		// Unlike kustomize, Flux reads this one file leniently.
		err = Unmarshal(data, &layer.Kustomization)
	}
	if err != nil {
		return nil, &FileError{File: layer.File, Err: err}
	}
	layer.IsRefusedAsBase = new(types.Kustomization).Unmarshal(data) != nil
	if len(layer.Resources) == 0 {
		layer.BuildMetadata = []string{types.OriginAnnotations}
	}
	return layer, nil
}

// Scan lists what Flux takes as the resources of a directory that has no
// kustomization file. Flux also parses each file here; the build that follows
// refuses the same ones.
func Scan(t tree.Tree, dir string) ([]string, error) {
	var resources []string
	err := tree.Walk(t, dir, func(name string, isDir bool) error {
		relative := "./" + strings.TrimPrefix(name, dir+"/")
		switch extension := path.Ext(name); {
		case isDir && FindFile(t, name) != "":
			resources = append(resources, relative)
			return fs.SkipDir
		case !isDir && (extension == ".yaml" || extension == ".yml"):
			resources = append(resources, relative)
		}
		return nil
	})
	return resources, err
}

func (l *Layer) merge(t tree.Tree, spec *kustomizev1.KustomizationSpec) error {
	l.fromSpec = map[string]object.Path{}
	note := func(field string, index int, from ...string) {
		if index >= 0 {
			field = object.Path{field}.Index(index).String()
		}
		l.fromSpec[field] = object.Path{"spec"}.Child(from...)
	}
	set := func(field string, into *string, from, value string) {
		if value != "" {
			*into = value
			note(field, -1, from)
		}
	}
	set("namespace", &l.Namespace, "targetNamespace", spec.TargetNamespace)
	set("namePrefix", &l.NamePrefix, "namePrefix", spec.NamePrefix)
	set("nameSuffix", &l.NameSuffix, "nameSuffix", spec.NameSuffix)
	for i, patch := range spec.Patches {
		note("patches", len(l.Patches), "patches", strconv.Itoa(i))
		l.Patches = append(l.Patches, toPatch(patch))
	}
	for i, component := range spec.Components {
		if !isLocal(component) {
			return &SpecError{
				Field:   object.Path{"spec", "components"}.Index(i),
				Message: "a component's path must be local and relative",
			}
		}
		if !spec.IgnoreMissingComponents || tree.KindOf(t, l.Resolve(component)) != tree.Missing {
			note("components", len(l.Components), "components", strconv.Itoa(i))
			l.Components = append(l.Components, component)
		}
	}
	for i, image := range spec.Images {
		note("images", l.mergeImage(image), "images", strconv.Itoa(i))
	}
	if len(spec.BuildMetadata) > 0 {
		l.BuildMetadata = nil
		for _, option := range spec.BuildMetadata {
			l.BuildMetadata = append(l.BuildMetadata, string(option))
		}
	}
	return nil
}

// isLocal is Flux's IsLocalRelativePath, whose package would bring in a whole
// Kubernetes client.
func isLocal(ref string) bool {
	return !slices.ContainsFunc([]string{
		"/", "file:///", "http://", "https://", "ssh://", "git::", "git@", "gh:", "github.com/", "github.com:",
	},
		func(prefix string) bool { return strings.HasPrefix(strings.ToLower(ref), prefix) })
}

// mergeImage returns the index that the image has in the layer.
func (l *Layer) mergeImage(image fluxkustomize.Image) int {
	i := slices.IndexFunc(l.Images, func(own types.Image) bool { return own.Name == image.Name })
	if i < 0 {
		l.Images = append(l.Images, toImage(image))
		return len(l.Images) - 1
	}
	if image.NewName != "" {
		l.Images[i].NewName = image.NewName
	}
	if image.NewTag != "" || image.Digest != "" {
		l.Images[i].NewTag, l.Images[i].Digest = image.NewTag, image.Digest
	}
	return i
}

func toImage(image fluxkustomize.Image) types.Image {
	return types.Image{Name: image.Name, NewName: image.NewName, NewTag: image.NewTag, Digest: image.Digest}
}

func toPatch(patch fluxkustomize.Patch) types.Patch {
	target := patch.Target
	if target == nil {
		return types.Patch{Patch: patch.Patch}
	}
	return types.Patch{Patch: patch.Patch, Target: &types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: target.Group, Version: target.Version, Kind: target.Kind},
			Name: target.Name, Namespace: target.Namespace,
		},
		LabelSelector: target.LabelSelector, AnnotationSelector: target.AnnotationSelector,
	}}
}

var errNoRemote = errors.New("remote bases and files are turned off in this cluster")
