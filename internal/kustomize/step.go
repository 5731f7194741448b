package kustomize

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/ifc"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// A step is one generator or transformer of a build. It stands between the plugin
// and the files and objects, and charges the budget for what the plugin asks.
type step struct {
	ifc.Loader
	plugin string // the name of its type
	files  *fileSystem
	budget *budget
	config stepConfig
	// configErr says that config may lack what did not fit.
	configErr error
	loaded    loadedFile  // the last that the plugin read
	merge     *mergePatch // if set, it runs in the plugin's place
	// patched are the objects that a patch has picked, and so all that it can have changed.
	patched []*resource.Resource
}

type loadedFile struct {
	location string
	data     []byte
	err      error
}

// A stepConfig has the fields of the built-in plugins that bear on their cost.
type stepConfig struct {
	Metadata struct{ Name string }
	Target   *types.Selector
	Path     string
	Options  any

	// These hold YAML that the plugin parses.
	Patch, Patches, JSONOp string
	Paths                  []string

	// These are written at each of the FieldSpecs.
	Labels, Annotations map[string]string
	FieldSpecs          []types.FieldSpec

	// These are ValueAddTransformer's.
	Targets        []valueTarget
	TargetFilePath string
}

type valueTarget struct{ FieldPath string }

func (f *fileSystem) newStep(plugin any, loader ifc.Loader) *step {
	return &step{Loader: loader, plugin: reflect.TypeOf(plugin).Elem().Name(), files: f, budget: f.budget}
}

// Load charges only once for the file of a patch, which may be read to tell what sort it is.
func (s *step) Load(location string) ([]byte, error) {
	if s.plugin != patchPlugin || location != s.loaded.location {
		s.loaded.location = location
		s.loaded.data, s.loaded.err = s.Loader.Load(location)
		s.loaded.err = cmp.Or(s.loaded.err, s.files.mayLoad(s.loaded.data))
	}
	return s.loaded.data, s.loaded.err
}

// admit holds a configuration to the limits, before the plugin parses it. Only
// here is it final: a kustomization may itself build a transformer's.
func (s *step) admit(config []byte) error {
	// The plugin reads it the same way, and reports what does not fit.
	s.configErr = Unmarshal(config, &s.config)
	c := &s.config
	cost := tally{size: limit.Size{Bytes: int64(len(config))}, time: float64(stepTime)}
	for _, inline := range append([]string{c.Patch, c.Patches, c.JSONOp}, c.Paths...) {
		size, err := s.measurePatch(inline)
		if err != nil {
			return s.refuse(err)
		}
		cost.size = cost.size.Plus(size)
	}
	cost.time += timeOf(cost.size)
	return s.refuse(s.budget.spend(cost))
}

// measurePatch measures a text also as one plugin trims it, which can make it parse.
func (s *step) measurePatch(text string) (largest limit.Size, err error) {
	if text == "" {
		return largest, nil
	}
	for _, form := range []string{text, strings.TrimSpace(text)} {
		size, err := s.budget.limits.EstimateYAML("a patch in "+s.budget.name, []byte(form))
		if err != nil {
			return largest, err
		}
		if memoryOf(size) > memoryOf(largest) {
			largest = size
		}
	}
	return largest, nil
}

// refuse ends the build if err is a limit's, and says where the step was written.
func (s *step) refuse(err error) error {
	breach, pastLimit := errors.AsType[*limit.Error](err)
	if !pastLimit || s.files.fault != nil {
		return err
	}
	_, _, dir := s.files.locate(s.Root())
	layer := s.files.layers[dir]
	if layer == nil {
		return s.files.fail(err)
	}
	at := func(place any) error {
		return &limit.Error{What: fmt.Sprintf("%s: %s", place, breach.What), Flag: breach.Flag}
	}
	index := slices.IndexFunc(layer.Patches, func(p types.Patch) bool {
		return p.Patch != "" && p.Patch == s.config.Patch
	})
	if field, inSpec := layer.InSpec(object.Path{"patches"}.Index(index)); inSpec {
		if s.files.in.name == "" {
			err = at(field)
		}
		return s.files.fail(&SpecError{Field: field, Message: err.Error(), Err: err})
	}
	if layer == s.files.output.Layers[0] {
		return s.files.fail(err)
	}
	return s.files.fail(&FileError{File: layer.File, Err: at(layer.File)})
}

func (s *step) generated(made resmap.ResMap) error {
	// A generator's files and literals were charged as text, but each line may be a key.
	cost := tally{objects: float64(made.Size())}
	for _, object := range made.Resources() {
		cost.size.Nodes += s.budget.sizeOf(object).Nodes
	}
	return s.refuse(s.budget.spend(cost))
}

func (s *step) transform(plugin resmap.Transformer, objects resmap.ResMap) error {
	all, metadata := objects.Resources(), s.files.output.root.BuildMetadata
	isForOrigins := s.files.in.Rewrite != nil && slices.Equal(metadata, []string{types.OriginAnnotations})
	for _, object := range all {
		s.budget.sizeOf(object)
		if isForOrigins {
			// With origins, kustomize lists every step on every object, and reads and writes that list anew each
			// time. An explanation asks for origins, and would spend most of its time on the list.
			_, _ = object.Pipe(kyaml.ClearAnnotation("alpha.config.kubernetes.io/transformations"))
		}
	}
	// A layer's transformers are all configured before the first one runs, so too
	// many of them are refused at once.
	err := s.budget.work(times(s.files.waiting*len(all), selectTime))
	s.files.waiting = 0
	if err == nil {
		err = s.admitFields(all)
	}
	if err == nil {
		err = plugin.Transform(metered{ResMap: objects, step: s})
	}
	if err == nil && s.plugin == patchPlugin {
		err = s.budget.remeasure(slices.DeleteFunc(s.patched, (*resource.Resource).IsNilOrEmpty)...)
	} else if err == nil {
		err = s.budget.remeasure(objects.Resources()...)
	}
	if err == nil {
		s.files.keepBase(s, objects)
	}
	return s.refuse(err)
}

// metered are the objects of a layer as a transformer sees them.
type metered struct {
	resmap.ResMap
	step *step
}

// Select is how a patch with a target finds its objects.
func (m metered) Select(selector types.Selector) ([]*resource.Resource, error) {
	targets, err := m.ResMap.Select(selector)
	if err == nil {
		err = m.step.files.mayPatch(targets...)
	}
	m.step.patched = append(m.step.patched, targets...)
	if err != nil || m.step.config.Target == nil || m.step.merge != nil {
		return targets, err
	}
	return targets, m.step.admitJSONPatch(targets)
}

// GetById is how each document of a patch without a target finds its object.
func (m metered) GetById(id resid.ResId) (*resource.Resource, error) {
	target, err := m.ResMap.GetById(id)
	if err == nil {
		err = m.step.files.mayPatch(target)
	}
	if err != nil {
		return nil, err
	}
	m.step.patched = append(m.step.patched, target)
	b := m.step.budget
	return target, b.work(times(m.Size(), selectTime)/2 + float64(editTime) + timeOf(b.sizeOf(target)))
}

func (m metered) ApplySmPatch(selected *resource.IdSet, patch *resource.Resource) error {
	b, growth := m.step.budget, limit.SizeOf(patch.YNode())
	cost := times(m.Size()*m.Size()/2, pairTime)
	var pending limit.Size
	var targets []*resource.Resource
	for _, object := range m.Resources() {
		if !selected.Contains(object.CurId()) {
			continue
		}
		var err error
		if pending, err = b.mayGrow(object, growth, pending); err != nil {
			return err
		}
		cost += float64(editTime) + timeOf(b.sizeOf(object).Plus(growth))
		targets = append(targets, object)
	}
	if err := b.work(cost); err != nil {
		return err
	}
	return mergeInto(m.ResMap, targets, patch)
}

func (m metered) ApplyFilter(filter kio.Filter) error {
	if replacements, ok := filter.(replacement.Filter); ok {
		filter = &replacer{all: replacements.Replacements, objects: m.Resources(), budget: m.step.budget}
	}
	return m.ResMap.ApplyFilter(filter)
}
