package kustomize

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/limit"
)

// A nesting follows how deeply components include components. kustomize quotes an
// error once for each of them, which doubles its backslashes, so a missing file
// thirty components down would take gigabytes to report.
type nesting struct {
	includes map[*Layer]includes
	depths   map[string]int // by directory
	deepest  int
	escapes  int // the most characters that quoting would escape in any one file
}

// includes are the full names of what a layer includes.
type includes struct{ components, others []string }

func (f *fileSystem) noteIncludes(layer *Layer, k *types.Kustomization) {
	//nolint:staticcheck // Bases is deprecated, but still built
	others := slices.Concat(k.Resources, k.Bases, k.Generators, k.Transformers, k.Validators)
	f.nesting.includes[layer] = includes{components: f.resolve(layer, k.Components), others: f.resolve(layer, others)}
}

// checkNesting is called for each file that is loaded.
func (f *fileSystem) checkNesting(file *text) error {
	n := &f.nesting
	if file.loads == 1 {
		count := func(mark string) int { return bytes.Count(file.data, []byte(mark)) }
		n.escapes = max(n.escapes, count("\n")+count("\t")+count(`"`)+count(`\`))
	}
	if file.layer != nil {
		depth := n.depths[path.Dir(file.name)]
		n.deepest = max(n.deepest, depth)
		for _, name := range n.includes[file.layer].components {
			n.depths[name] = max(n.depths[name], depth+1)
		}
		for _, name := range n.includes[file.layer].others {
			n.depths[name] = max(n.depths[name], depth)
		}
	}
	const ownEscapes = 16 // in kustomize's own words
	if math.Ldexp(float64(n.escapes+ownEscapes), n.deepest) <= float64(f.in.Limits.RenderMemory)/16 {
		return nil
	}
	const what = "%s nests components %d levels deep, at which an error in them would exhaust its memory"
	return &limit.Error{What: fmt.Sprintf(what, f.budget.name, n.deepest), Flag: "max-render-memory"}
}
