package workspace

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
)

// A pair is one cluster on both sides. One side is nil if the cluster is only
// on the other, or if nothing is compared.
type pair struct{ base, head *engine.Job }

func (c *call) pairs() ([]pair, error) {
	bases, err := c.baseJobs()
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", c.base.label, err)
	}
	heads, err := c.headJobs(bases)
	if err != nil {
		return nil, err
	}
	pairs := make([]pair, len(heads))
	for i := range heads {
		pairs[i].head = &heads[i]
	}
	below := func(side *side, job engine.Job) string { return path.Join(".", relative(job.Path(), side.dir)) }
	for i, base := range bases {
		at := slices.IndexFunc(heads, func(head engine.Job) bool { return below(c.head, head) == below(c.base, base) })
		if at < 0 {
			pairs = append(pairs, pair{base: &bases[i]})
		} else {
			pairs[at].base = &bases[i]
		}
	}
	return pairs, nil
}

func (c *call) baseJobs() ([]engine.Job, error) {
	if c.base == nil {
		return nil, nil
	}
	jobs, err := c.jobsIfAny(c.base)
	if err != nil && c.base.config != c.head.config {
		// As in configureBase: the change may repair a supply file.
		c.base.config, c.base.configFrom = c.head.config, c.head.configFrom
		return c.jobsIfAny(c.base)
	}
	return jobs, err
}

// headJobs returns the head's clusters. Only a diff can do without any.
func (c *call) headJobs(bases []engine.Job) ([]engine.Job, error) {
	if len(bases) == 0 {
		return c.jobs(c.head)
	}
	heads, err := c.jobsIfAny(c.head)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, base := range bases {
		paths = append(paths, base.Path())
	}
	// What is left when the last cluster goes is not a new one.
	heads = slices.DeleteFunc(heads, func(head engine.Job) bool {
		return head.WithoutFlux && !bases[0].WithoutFlux && !slices.Contains(paths, head.Path())
	})
	if len(heads) == 0 && !c.purpose.compares {
		return nil, fmt.Errorf("the change removes every cluster (%s); preflux diff shows what goes with them",
			strings.Join(paths, ", "))
	}
	return heads, nil
}

// heads returns the clusters that the working tree has.
func (c *call) heads() ([]pair, error) {
	pairs, err := c.pairs()
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.head == nil }), err
}
