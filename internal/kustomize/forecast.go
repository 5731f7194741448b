package kustomize

import (
	"slices"

	"github.com/preflux/preflux/internal/tree"
)

// A forecaster adds up what a build will load, visiting each file once where
// kustomize visits it once for every way that leads to it. The budget would
// stop such a build too, but only after it had been spent.
type forecaster struct {
	files *fileSystem
	parts map[string]part // by name
}

// A part is a file or a directory that a kustomization includes.
type part struct {
	tally
	// components counts those that work on the includer's own objects.
	components float64
}

// checkForecast refuses a build that is bound to pass a limit.
func (f *fileSystem) checkForecast() error {
	forecaster := &forecaster{files: f, parts: map[string]part{}}
	return f.budget.check(forecaster.layer(f.output.Layers[0], 0).tally)
}

func (c *forecaster) layer(layer *Layer, depth int) part {
	total := part{tally: tally{time: float64(layerTime)}}
	//nolint:staticcheck // Bases is deprecated, but still built
	for _, ref := range slices.Concat(layer.Resources, layer.Bases, layer.Generators, layer.Transformers,
		layer.Validators) {
		total.tally = total.plus(c.part(layer.Resolve(ref), depth+1).tally)
	}
	for _, ref := range layer.Components {
		component := c.part(layer.Resolve(ref), depth+1)
		total.tally = total.plus(component.tally)
		total.components += component.components + 1
	}
	// After each component, and after the layer, kustomize gathers all objects anew.
	total.time += times((total.components+1)*total.objects*total.objects/2, pairTime)
	return total
}

// part leaves out what it cannot read, and what is remote. The build itself
// reports the one and is charged for the other.
func (c *forecaster) part(name string, depth int) part {
	files, limits := c.files.in.Tree, c.files.in.Limits
	found, known := c.parts[name]
	if known || depth > limits.Nesting || name != tree.Clean(name) || c.files.guard.Check() != nil {
		return found
	}
	c.parts[name] = part{} // kustomize refuses a cycle.
	file, isDir := &text{name: name}, tree.KindOf(files, name) == tree.Directory
	if isDir {
		file.name = FindFile(files, name)
	}
	if file.name == "" || tree.KindOf(files, file.name) != tree.File {
		return found
	}
	file.data, _ = files.ReadFile(file.name)
	var err error
	file.size, err = limits.EstimateYAML(file.name, file.data)
	if err != nil {
		return found
	}
	layer := &Layer{File: file.name}
	if isDir && layer.Unmarshal(file.data) == nil {
		found = c.layer(layer, depth)
	} else {
		// An estimate of the nodes is too high to refuse a build by.
		file.size.Nodes = 0
		found.tally = file.cost()
	}
	c.parts[name] = found
	return found
}
