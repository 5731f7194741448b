package preflux

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/tree"
)

// withConfig returns a session like s that has another configuration, whose
// supply files are read from the given tree. It shares what s has open.
func (s *session) withConfig(file *config.File, from tree.Tree) *session {
	return &session{
		Options: s.Options, purpose: s.purpose, selector: s.selector,
		config: file, configFrom: from, head: s.head, base: s.base, engine: s.engine,
	}
}

// configureBase gives the base its own configuration, so that an edit to that
// is a change like any other. If the base's is broken, the change may be what
// repairs it, and the head's stands in.
func (s *session) configureBase(closedWorldAsked bool) {
	file, err := config.Load(s.base.files, s.Limits)
	if err != nil {
		return
	}
	// Both sides look at one directory, unless the change moves it.
	if s.pathFromConfig && file.Path != "" && tree.KindOf(s.base.files, s.base.dir) == tree.Missing {
		s.base.dir = file.Path
	}
	// A supply file holds Secrets, and so is often in the working tree alone.
	uncommitted := map[string][]byte{}
	for _, name := range supplyFiles(file) {
		if tree.KindOf(s.base.files, name) == tree.Missing {
			uncommitted[name], _ = s.configFrom.ReadFile(name) // What neither side has supplies nothing.
		}
	}
	s.onBase = s.withConfig(file, tree.Overlay(s.base.files, uncommitted))
	s.onBase.ClosedWorld = closedWorldAsked || file.ClosedWorld
	if s.onBase.ClosedWorld != s.ClosedWorld {
		options := s.engine.Options
		options.ClosedWorld = s.onBase.ClosedWorld
		s.onBase.engine = engine.New(options)
	}
}

// checkHeadConfig returns the error that every run would end with once the
// change is merged. An untrusted run makes no other use of the head's file.
func (s *session) checkHeadConfig() error {
	file, err := config.Load(s.head.files, s.Limits)
	if err != nil {
		return err
	}
	head := *s.head
	if s.pathFromConfig {
		head.dir = cmp.Or(file.Path, ".")
		if tree.KindOf(head.files, head.dir) != tree.Directory {
			return fmt.Errorf("%s: the path %s does not exist", config.FileName, head.dir)
		}
	}
	merged := s.withConfig(file, head.files)
	merged.head, merged.Untrusted = &head, false
	jobs, err := merged.jobsIfAny(&head)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if _, err := s.engine.Open(job); err != nil {
			return err
		}
	}
	return nil
}

func supplyFiles(file *config.File) []string {
	names := slices.Clone(file.Supply)
	for _, cluster := range file.Clusters {
		names = append(names, cluster.Supply...)
	}
	return names
}

// configChanged reports whether the two sides differ in their configuration, or
// in what that supplies.
func (s *session) configChanged() bool {
	return slices.ContainsFunc(append(supplyFiles(s.config), config.FileName), func(name string) bool {
		before, _ := s.base.files.ReadFile(name)
		after, _ := s.configFrom.ReadFile(name)
		return !bytes.Equal(before, after)
	})
}

// jobsIfAny is jobs for a side that may have no cluster.
func (s *session) jobsIfAny(side *checkout) ([]engine.Job, error) {
	jobs, err := s.jobs(side)
	if !isAbsent(err) {
		return jobs, err
	}
	// What is absent may be a supply file.
	if _, cause := s.clusters(side); isAbsent(cause) {
		return nil, nil
	}
	return nil, err
}

// A pair is one cluster on both sides. One side is nil if the cluster is only
// on the other, or if nothing is compared.
type pair struct{ base, head *engine.Job }

func (s *session) pairs() ([]pair, error) {
	bases, err := s.baseJobs()
	if err != nil {
		return nil, fmt.Errorf("on %s: %w", s.base.label, err)
	}
	heads, err := s.headJobs(bases)
	if err != nil {
		return nil, err
	}
	pairs := make([]pair, len(heads))
	for i := range heads {
		pairs[i].head = &heads[i]
	}
	below := func(side *checkout, job engine.Job) string { return path.Join(".", relative(job.Path(), side.dir)) }
	for i, base := range bases {
		at := slices.IndexFunc(heads, func(head engine.Job) bool { return below(s.head, head) == below(s.base, base) })
		if at < 0 {
			pairs = append(pairs, pair{base: &bases[i]})
		} else {
			pairs[at].base = &bases[i]
		}
	}
	return pairs, nil
}

func (s *session) baseJobs() ([]engine.Job, error) {
	if s.base == nil {
		return nil, nil
	}
	jobs, err := s.onBase.jobsIfAny(s.base)
	if err != nil && s.onBase != s {
		// As in configureBase: the change may repair a supply file.
		s.onBase = s
		return s.jobsIfAny(s.base)
	}
	return jobs, err
}

// headJobs returns the head's clusters. Only a diff can do without any.
func (s *session) headJobs(bases []engine.Job) ([]engine.Job, error) {
	if len(bases) == 0 {
		return s.jobs(s.head)
	}
	heads, err := s.jobsIfAny(s.head)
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
	if len(heads) == 0 && !s.purpose.compares {
		return nil, fmt.Errorf("the change removes every cluster (%s); preflux diff shows what goes with them",
			strings.Join(paths, ", "))
	}
	return heads, nil
}
