package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Diff compares the working tree with a revision, a directory or else
// the merge base. Its findings are those that the change brings.
func (w *Workspace) Diff(ctx context.Context, options option.Diff) (*result.Difference, error) {
	c, err := w.begin(ctx, options.Call, purpose{compares: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	pairs, err := c.pairs()
	if err != nil {
		return nil, err
	}
	parts, err := each(pairs, func(p pair) (*comparer, error) {
		// A suspended unit's objects stay in the cluster, so they are rendered.
		sc, err := c.convergeBoth(p, anyUnit)
		if err != nil {
			return nil, err
		}
		sc.narrowToChange()
		part := &comparer{scope: sc, options: options, baseExit: newExit(sc.before), left: map[object.ID]bool{}}
		return part, part.compare()
	})
	if err != nil {
		return nil, err
	}
	all := &result.Difference{Comparison: result.Comparison{Base: c.base.label, Several: len(pairs) > 1}}
	var clusters []result.Cluster
	var weighed outcome
	for _, part := range parts {
		all.Changes = append(all.Changes, part.Changes...)
		all.Images = append(all.Images, part.Images...)
		all.Findings = append(all.Findings, part.Findings...)
		all.Uncompared = append(all.Uncompared, part.Uncompared...)
		for _, f := range part.failing {
			c.weigh(&weighed, f)
		}
		clusters = append(clusters, result.Cluster{Units: part.units})
	}
	slices.SortStableFunc(all.Findings, result.Finding.Compare)
	all.Findings = result.MergeCauses(all.Findings)
	all.Failed, all.Incomplete, all.Inconclusive = weighed.failed(), weighed.incomplete, weighed.inconclusive()
	if all.Failed || slices.ContainsFunc(parts, func(part *comparer) bool { return part.named }) {
		return all, nil
	}
	return all, c.selector.notFound(clusters)
}

// A comparer compares one cluster.
type comparer struct {
	*scope
	result.Difference
	options  option.Diff
	baseExit *exit
	name     string
	units    []result.Unit
	failing  []check.Finding
	named    bool               // it has the unit that was asked for by name
	left     map[object.ID]bool // out of the comparison
}

func (c *comparer) compare() error {
	c.name = cmp.Or(c.cluster, c.before).Name
	c.leaveOut()
	file := c.head.config
	options := diff.Options{
		NoStrip:     c.options.NoStrip,
		StripAttrs:  slices.Concat(c.options.StripAttrs, file.StripAttrs),
		StripFields: slices.Concat(c.options.StripFields, file.StripFields),
		SkipKinds:   slices.Concat(c.options.SkipKinds, file.SkipKinds),
	}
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
			c.units = append(c.units, result.Unit{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
		}
	}
	c.Changes = slices.DeleteFunc(found.Changes, func(change result.Change) bool {
		return !picked[change.Unit] && !picked[change.MovedFrom]
	})
	c.Images = slices.DeleteFunc(found.Images, func(change result.ImageChange) bool { return !picked[change.Unit] })
	c.hideUnitNames()
	c.place(slices.DeleteFunc(found.Dangers, func(danger diff.Danger) bool { return !picked[danger.Unit.String()] }))
	if c.cluster != nil {
		c.findings()
	}
	return c.run.Err()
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
					c.Uncompared = append(c.Uncompared, result.Uncompared{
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
	return slices.ContainsFunc(u.Result.Needs, func(need engine.Need) bool {
		provider, _ := side.Get("", need.By)
		lost := slices.ContainsFunc(other.Result.Needs, func(n engine.Need) bool {
			return n.ID == need.ID && !n.Found()
		})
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
			unit.Objects, unit.Unsent = u.Result.Objects, u.Result.Build.Unsent
		}
		units = append(units, unit)
	}
	return units
}

// place reports each danger on the side that has its line.
func (c *comparer) place(dangers []diff.Danger) {
	for _, onBase := range []bool{false, true} {
		exit, other := c.exit, c.baseExit
		if onBase {
			exit, other = other, exit
		}
		options := c.checkOptions(c.head)
		for _, danger := range dangers {
			if danger.OnBase == onBase {
				// It may name objects of both sides.
				danger.Message = other.names.Text(danger.Message)
				danger.Hint = other.names.Text(danger.Hint)
				options.Dangers = append(options.Dangers, danger)
			}
		}
		if len(options.Dangers) == 0 {
			continue
		}
		for _, f := range check.Run(exit.cluster, exit.tracer, options).Findings {
			c.Findings = append(c.Findings, exit.finding(f))
		}
	}
}

func (c *comparer) findings() {
	found := slices.DeleteFunc(c.novel(c.judge(false)), func(f check.Finding) bool { return !c.selector.picks(f.Of) })
	// An error that keeps the change from being seen is told even if it is old.
	for _, f := range c.relevant(c.judge(true)) {
		if !f.Of.Suspended {
			c.failing = append(c.failing, f)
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
