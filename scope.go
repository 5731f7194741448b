package preflux

import (
	"bytes"
	"context"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// A scope is a converged cluster, and the units of it that a call is about.
type scope struct {
	*session
	cluster *engine.Cluster
	tracer  *trace.Tracer
	// before is the cluster on the base. It is nil if the cluster is new, or if
	// nothing is compared.
	before *engine.Cluster
	// narrowed says that only what the change reaches is wanted.
	// onlyNovel goes further, to the findings that it brings.
	narrowed, onlyNovel bool
	// widely says that a change bears on the objects of units that it leaves alone.
	widely bool
	// troubled are the units in which the change causes a finding.
	troubled map[*engine.Unit]bool
}

// narrows reports whether only what a change reaches is wanted. A change to the
// configuration, or to what that supplies, reaches everything.
func (s *session) narrows() bool {
	if s.Base == "" && s.PathOrig == "" {
		return false
	}
	names := append([]string{config.FileName}, s.config.Supply...)
	for _, cluster := range s.config.Clusters {
		names = append(names, cluster.Supply...)
	}
	return !slices.ContainsFunc(names, func(name string) bool {
		before, _ := s.base.files.ReadFile(name)
		after, _ := s.configFrom.ReadFile(name)
		return !bytes.Equal(before, after)
	})
}

// scopeOf converges a cluster. With everything, releases that are not selected
// are rendered too.
func (s *session) scopeOf(ctx context.Context, p pair, everything bool) (*scope, error) {
	head := *p.head
	if head.Resume = s.selector.names; !everything && !s.selector.all() {
		head.Focus = s.selector.picks
	}
	if s.narrows() {
		return s.compared(ctx, p, head.Resume)
	}
	cluster, err := s.converge(ctx, head)
	sc := &scope{session: s, cluster: cluster, tracer: trace.New(cluster)}
	if err == nil && p.base != nil {
		sc.before, err = s.converge(ctx, *p.base)
	}
	return sc, err
}

// compared converges both sides of a cluster as far as they can differ.
func (s *session) compared(ctx context.Context, p pair, resume func(*engine.Unit) bool) (_ *scope, err error) {
	var sides [2]*engine.Cluster
	for i, job := range []*engine.Job{p.base, p.head} {
		if job != nil {
			focused := *job
			focused.Focus, focused.Resume = noUnit, resume
			if sides[i], err = s.engine.Open(focused); err != nil {
				return nil, err
			}
		}
	}
	sc := &scope{session: s, before: sides[0], cluster: sides[1], tracer: trace.New(sides[1]), narrowed: true}
	return sc, engine.ConvergePair(ctx, sc.before, sc.cluster)
}

// prepareChecks renders the releases whose CRDs and namespaces the changed
// objects need, and those whose objects need a changed CRD or namespace.
func (sc *scope) prepareChecks(ctx context.Context) error {
	if sc.before == nil || !sc.narrowed {
		return nil
	}
	var sought []object.ID
	crds := false
	for _, sides := range [][2]*engine.Cluster{{sc.cluster, sc.before}, {sc.before, sc.cluster}} {
		for _, u := range sides[0].Units {
			if engine.Same(u, sides[1].Unit(u.ID)) {
				continue
			}
			for _, o := range u.Objects {
				other, found := sides[1].Get(u.Target, engine.Address(o))
				if o.SameAs(other.Object) {
					continue
				}
				crds = crds || o.IsCRD()
				if !sides[0].IsBuiltIn(o.Group()) {
					sought = append(sought, engine.DefinitionOf(o.Group()))
				}
				if _, exists := sides[0].Get(u.Target, object.ID{Kind: "Namespace", Name: o.Namespace}); !exists && !found && o.Namespace != "" {
					sought = append(sought, object.ID{Kind: "Namespace", Name: o.Namespace})
				}
				if !found && o.Is("", "Namespace") {
					sought, sc.widely = append(sought, engine.Address(o)), true
				}
			}
		}
	}
	for _, side := range []*engine.Cluster{sc.before, sc.cluster} {
		if side.Seek(sought...); crds {
			side.SeekAll()
			sc.widely = true
		}
	}
	return engine.ConvergePair(ctx, sc.before, sc.cluster)
}

func (sc *scope) reached(u *engine.Unit) bool {
	return !sc.narrowed || sc.troubled[u] || !engine.Same(u, sc.before.Unit(u.ID))
}

func (sc *scope) selected(u *engine.Unit) bool { return sc.selector.picks(u) && sc.reached(u) }

// judge checks the cluster.
func (sc *scope) judge(renderOnly bool) *check.Verdict {
	options := sc.checkOptions()
	if options.RenderOnly, options.Base = renderOnly, sc.before; sc.narrowed && !sc.widely {
		options.Only, options.Unchanged = sc.reached, sc.unchanged(sc.before)
	}
	return check.Run(sc.cluster, sc.tracer, options)
}

// unchanged picks the objects that the other side has too, if only new findings
// are wanted.
func (sc *scope) unchanged(other *engine.Cluster) func(*engine.Unit, *object.Object) bool {
	if !sc.onlyNovel || sc.widely || other == nil {
		return nil
	}
	return func(u *engine.Unit, o *object.Object) bool {
		there, _ := other.Get(u.Target, engine.Address(o))
		return o.SameAs(there.Object) && there.Owner != nil && there.Owner.ID == u.ID
	}
}

// novel returns the findings that the base does not have, and notes their units.
func (sc *scope) novel(findings []check.Finding) []check.Finding {
	if sc.before == nil || len(findings) == 0 {
		return findings
	}
	options := sc.checkOptions()
	options.Only = func(u *engine.Unit) bool { return sc.widely || !engine.Same(u, sc.cluster.Unit(u.ID)) }
	options.Unchanged = sc.unchanged(sc.cluster)
	type identity struct{ rule, unit, message string }
	old := map[identity]bool{}
	for _, f := range check.Run(sc.before, trace.New(sc.before), options).Findings {
		old[identity{f.Rule, f.Unit, f.Message}] = true
		old[identity{f.Rule, "", f.Message}] = true
	}
	// What is assumed is told of once, at whichever unit comes first.
	findings = slices.DeleteFunc(slices.Clone(findings), func(f check.Finding) bool {
		return old[identity{f.Rule, f.Unit, f.Message}] || f.Severity == Warning && old[identity{f.Rule, "", f.Message}]
	})
	sc.troubled = map[*engine.Unit]bool{}
	for _, f := range findings {
		sc.troubled[f.Of] = true
	}
	return findings
}

// relevant returns the findings of the selected units, and the errors that block
// those or may hide others.
func (sc *scope) relevant(verdict *check.Verdict) []check.Finding {
	blocking := map[*engine.Unit]bool{}
	named := slices.ContainsFunc(sc.cluster.Units, sc.selector.names)
	for _, u := range sc.cluster.Units {
		if sc.selected(u) {
			blocking[verdict.BlockedBy[u]], blocking[verdict.HeldBy[u]] = true, true
		} else if !named && u.Release == nil && u.Failed() && sc.reached(u) {
			blocking[u] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(verdict.Findings), func(f check.Finding) bool {
		return !sc.selected(f.Of) && (f.Severity != Error || !blocking[f.Of])
	})
}
