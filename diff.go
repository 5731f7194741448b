package preflux

import (
	"cmp"
	"context"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/internal/trace"
)

// A Difference is what merging changes.
type Difference struct {
	Comparison
	// Failed says that a unit which the change reaches cannot be rendered, and
	// Incomplete that this is because Preflux could not do its job.
	Failed, Incomplete bool
}

// Diff compares the working tree with [Options.Base], [Options.PathOrig] or else
// the merge base. Its findings are those that the change brings.
func Diff(ctx context.Context, options Options) (*Difference, error) {
	s, err := open(ctx, options, purpose{compares: true})
	if err != nil {
		return nil, err
	}
	defer s.close()
	pairs, err := s.pairs()
	if err != nil {
		return nil, err
	}
	parts, err := each(pairs, func(p pair) (*comparer, error) {
		// A suspended unit's objects stay in the cluster, so they are rendered.
		sc, err := s.convergeBoth(ctx, p, anyUnit)
		if err != nil {
			return nil, err
		}
		sc.narrowToChange()
		c := &comparer{scope: sc, baseExit: newExit(sc.before), left: map[object.ID]bool{}}
		return c, c.compare(ctx)
	})
	if err != nil {
		return nil, err
	}
	all := &Difference{Comparison: Comparison{Base: s.base.label, Several: len(pairs) > 1}}
	var clusters []Cluster
	for _, part := range parts {
		all.Changes = append(all.Changes, part.Changes...)
		all.Images = append(all.Images, part.Images...)
		all.Findings = append(all.Findings, part.Findings...)
		all.Uncompared = append(all.Uncompared, part.Uncompared...)
		all.Failed = all.Failed || part.Failed
		all.Incomplete = all.Incomplete || part.Incomplete
		clusters = append(clusters, Cluster{Units: part.units})
	}
	slices.SortStableFunc(all.Findings, Finding.Compare)
	if all.Failed || slices.ContainsFunc(parts, func(part *comparer) bool { return part.named }) {
		return all, nil
	}
	return all, s.selector.notFound(clusters)
}

// A comparer compares one cluster.
type comparer struct {
	*scope
	Difference
	baseExit *exit
	name     string
	units    []Unit
	named    bool               // it has the unit that was asked for by name
	left     map[object.ID]bool // out of the comparison
}

func (c *comparer) compare(ctx context.Context) error {
	c.name = cmp.Or(c.cluster, c.before).Name
	c.leaveOut()
	options := diff.Options{NoStrip: c.NoStrip, StripAttrs: c.StripAttrs, StripFields: c.StripFields, SkipKinds: c.SkipKinds}
	options.CRD = func(apiVersion, kind string) *object.Object {
		return append(cmp.Or(c.cluster, c.before).API("", apiVersion, kind), engine.Served{})[0].CRD.Object
	}
	base, head := c.side(c.before), c.side(c.cluster)
	found, err := diff.Compare(c.name, diff.WithCopies(base, head), head, options)
	if err != nil {
		return err
	}
	picked := map[string]bool{}
	for _, side := range []*engine.Cluster{c.before, c.cluster} {
		for _, u := range unitsOf(side) {
			picked[u.ID.String()] = picked[u.ID.String()] || c.selector.picks(u)
			c.named = c.named || c.selector.isNamed(u)
			id := c.exit.id(c.baseExit.id(u.ID))
			c.units = append(c.units, Unit{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
		}
	}
	c.Changes = slices.DeleteFunc(found.Changes, func(change Change) bool {
		return !picked[change.Unit] && !picked[change.MovedFrom]
	})
	c.Images = slices.DeleteFunc(found.Images, func(change diff.ImageChange) bool { return !picked[change.Unit] })
	c.hideUnitNames()
	c.place(slices.DeleteFunc(found.Dangers, func(danger diff.Danger) bool { return !picked[danger.Unit.String()] }))
	if c.cluster != nil {
		c.findings()
	}
	return ctx.Err()
}

// unitName hides a name that a secret is in on either side.
func (c *comparer) unitName(id string) string { return c.exit.name(c.baseExit.name(id)) }

func (c *comparer) hideUnitNames() {
	targets := map[string]string{}
	for _, e := range []*exit{c.baseExit, c.exit} {
		for _, u := range unitsOf(e.cluster) {
			if shown := e.target(u); shown != u.Target {
				targets[u.Target] = shown
			}
		}
	}
	for i := range c.Changes {
		change := &c.Changes[i]
		change.Unit, change.MovedFrom = c.unitName(change.Unit), c.unitName(change.MovedFrom)
		change.Target = cmp.Or(targets[change.Target], change.Target)
		for j, parent := range change.Parents {
			change.Parents[j] = c.unitName(parent)
		}
	}
	for i := range c.Images {
		c.Images[i].Unit = c.unitName(c.Images[i].Unit)
	}
}

func unitsOf(side *engine.Cluster) []*engine.Unit {
	if side == nil {
		return nil
	}
	return side.Units
}

// leaveOut finds the units that cannot be compared, or whose changes Flux does
// not act on.
func (c *comparer) leaveOut() {
	for i, sides := range [][2]*engine.Cluster{{c.before, c.cluster}, {c.cluster, c.before}} {
		for _, u := range unitsOf(sides[0]) {
			other := sides[1].Unit(u.ID)
			switch {
			case u.Failed() && (other != nil || i == 1 || u.Root && c.cluster != nil):
				if c.changed[u.ID] && c.selector.picks(u) && !(i == 1 && u.Suspended) {
					exit := [...]*exit{c.baseExit, c.exit}[i]
					c.Uncompared = append(c.Uncompared, diff.Uncompared{
						Cluster: c.name, Unit: c.unitName(u.ID.String()), Side: [...]string{"base", "head"}[i],
						Reason: exit.finding(check.Cause(sides[0], u)).Message,
					})
				}
				c.left[u.ID] = true
			case i == 1 && u.Suspended:
				c.left[u.ID] = true
			}
		}
	}
	// What one side lacks only because something failed is not a change.
	for more := true; more; {
		more = false
		for _, sides := range [][2]*engine.Cluster{{c.before, c.cluster}, {c.cluster, c.before}} {
			for _, u := range unitsOf(sides[0]) {
				if !c.left[u.ID] && c.cutOff(u, sides[0], sides[1]) {
					c.left[u.ID], more = true, true
				}
			}
		}
	}
}

func (c *comparer) cutOff(u *engine.Unit, side, otherSide *engine.Cluster) bool {
	other := otherSide.Unit(u.ID)
	if other == nil {
		// A root that fails never gets as far as taking its real name.
		if u.Root {
			return otherSide != nil && otherSide.Units[0].Failed()
		}
		return u.Parent != nil && c.left[u.Parent.ID]
	}
	return slices.ContainsFunc(u.Needs, func(need engine.Need) bool {
		provider, _ := side.Get("", need.By)
		lost := slices.ContainsFunc(other.Needs, func(n engine.Need) bool { return n.ID == need.ID && !n.Found() })
		return lost && provider.Owner != nil && c.left[provider.Owner.ID]
	})
}

func (c *comparer) side(cluster *engine.Cluster) (units []diff.Unit) {
	for _, u := range unitsOf(cluster) {
		unit := diff.Unit{ID: u.ID, Target: u.Target, Manifest: u.Manifest}
		unit.Shadow = func(o *object.Object) *secrecy.Shadow { return cluster.ShadowOf(u, o) }
		if u.Parent != nil && !u.Root {
			unit.Parent = u.Parent.ID
		}
		if !c.left[u.ID] {
			unit.Objects, unit.Unsent, unit.Hooks, unit.CRDs = u.Objects, u.Unsent, u.Hooks, u.Untracked
		}
		units = append(units, unit)
	}
	return units
}

func (c *comparer) place(dangers []diff.Danger) {
	for _, danger := range dangers {
		exit, other := c.exit, c.baseExit
		if danger.OnBase {
			exit, other = other, exit
		}
		side, tracer := exit.cluster, exit.tracer
		u := side.Unit(danger.Unit)
		spot := tracer.Unit(u, trace.At())
		if o := u.Object(danger.Object); o != nil {
			spot = tracer.Field(u, o, trace.Query{Path: danger.Path})
		}
		// It may name objects of both sides.
		f := Finding{Rule: danger.Rule, Severity: danger.Severity}
		f.Message, f.Hint = other.names.Text(danger.Message), other.names.Text(danger.Hint)
		if f, stands := check.Place(side, tracer, c.checkOptions(), u, spot, f); stands {
			c.Findings = append(c.Findings, exit.finding(f))
		}
	}
}

func (c *comparer) findings() {
	found := slices.DeleteFunc(c.novel(c.judge(false)), func(f check.Finding) bool { return !c.selector.picks(f.Of) })
	// An error that keeps the change from being seen is told even if it is old.
	for _, f := range c.relevant(c.judge(true)) {
		if !f.Of.Suspended {
			c.Failed, c.Incomplete = true, c.Incomplete || f.Unreachable
			same := func(known check.Finding) bool { return known.Pos == f.Pos && known.Message == f.Message }
			if !slices.ContainsFunc(found, same) {
				found = append(found, f)
			}
		}
	}
	for _, f := range found {
		if !f.Of.Suspended {
			c.Findings = append(c.Findings, c.exit.finding(f))
		}
	}
}
