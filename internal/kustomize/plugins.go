package kustomize

import (
	"strconv"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
)

// kustomize cannot be interrupted, and has no option that shows the objects
// between two of its steps. But it makes every generator and transformer, those
// behind a kustomization's own fields too, from two tables. Their entries are
// wrapped here. In a build that is not this package's, a wrapper only calls on.
// The tests fail if a new version of kustomize moves the tables.

//go:linkname transformerFactories sigs.k8s.io/kustomize/api/internal/plugins/builtinhelpers.TransformerFactories
var transformerFactories map[int]func() resmap.TransformerPlugin

//go:linkname generatorFactories sigs.k8s.io/kustomize/api/internal/plugins/builtinhelpers.GeneratorFactories
var generatorFactories map[int]func() resmap.GeneratorPlugin

// The tables have no lock, so they are changed before anything can read them.
func init() {
	for kind, create := range transformerFactories {
		transformerFactories[kind] = func() resmap.TransformerPlugin { return &transformer{plugin: create()} }
	}
	for kind, create := range generatorFactories {
		generatorFactories[kind] = func() resmap.GeneratorPlugin { return &generator{plugin: create()} }
	}
}

var (
	running    sync.Map // from a build's number to its *fileSystem
	buildCount atomic.Int64
)

// register lets the plugins of a build find it, until done is called. Its number
// travels in an option of container functions, which are turned off.
func (f *fileSystem) register(config *types.PluginConfig) (done func()) {
	number := "build-" + strconv.FormatInt(buildCount.Add(1), 10)
	config.FnpLoadingOptions.NetworkName = number
	running.Store(number, f)
	return func() { running.Delete(number) }
}

// buildOf returns the build that a plugin belongs to, or nil.
func buildOf(h *resmap.PluginHelpers) *fileSystem {
	if h == nil || h.GeneralConfig() == nil {
		return nil
	}
	found, _ := running.Load(h.GeneralConfig().FnpLoadingOptions.NetworkName)
	f, _ := found.(*fileSystem)
	return f
}

type transformer struct {
	plugin resmap.TransformerPlugin
	step   *step
}

func (t *transformer) Config(h *resmap.PluginHelpers, config []byte) error {
	f := buildOf(h)
	if f == nil {
		return t.plugin.Config(h, config)
	}
	if adder := f.adderFor(h.Loader().Root()); adder != nil {
		t.plugin = adder
		return nil
	}
	t.step = f.newStep(t.plugin, h.Loader())
	f.sharing.lastStep = t.step
	if err := t.step.admit(config); err != nil {
		return err
	}
	if t.step.config.Metadata.Name == varsCheckName && f.needs.vars {
		t.plugin = varsValidator{f}
	}
	f.waiting++
	t.step.merge = t.step.newMergePatch()
	if t.step.merge != nil {
		return nil
	}
	return t.plugin.Config(resmap.NewPluginHelpers(t.step, h.Validator(), h.ResmapFactory(), h.GeneralConfig()), config)
}

func (t *transformer) Transform(objects resmap.ResMap) error {
	switch {
	case t.step == nil:
		return t.plugin.Transform(objects)
	case t.step.merge != nil:
		return t.step.transform(t.step.merge, objects)
	}
	return t.step.transform(t.plugin, objects)
}

type generator struct {
	plugin resmap.GeneratorPlugin
	step   *step
}

func (g *generator) Config(h *resmap.PluginHelpers, config []byte) error {
	if f := buildOf(h); f != nil {
		g.step = f.newStep(g.plugin, h.Loader())
		if err := g.step.admit(config); err != nil {
			return err
		}
	}
	return g.plugin.Config(h, config)
}

func (g *generator) Generate() (resmap.ResMap, error) {
	made, err := g.plugin.Generate()
	if g.step == nil || err != nil || made == nil {
		return made, err
	}
	return made, g.step.generated(made)
}
