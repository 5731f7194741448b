package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Diff compares the working tree with a revision, a directory or else
// the merge base. Its findings are those that the change brings.
func (w *Workspace) Diff(ctx context.Context, options option.Diff) (*result.Difference, error) {
	c, err := w.begin(ctx, options.Call, purpose{compares: true, needsNoVerdicts: options.NoVerdicts})
	if err != nil {
		return nil, err
	}
	defer c.close()
	pairs, err := c.pairs()
	if err != nil {
		return nil, err
	}
	parts, err := each(pairs, func(p pair) (*comparer, error) {
		sc, err := c.convergeBoth(p, nil)
		if err != nil {
			return nil, err
		}
		sc.narrowToChange()
		part := &comparer{scope: sc, options: options, baseExit: sc.merged.baseExit, left: map[object.ID]bool{}}
		return part, part.compare()
	})
	if err != nil {
		return nil, err
	}

	all := &result.Difference{Comparison: result.Comparison{
		Base: c.base.label, Several: len(pairs) > 1, Links: c.links(ctx), Rules: check.Rules(),
	}}
	var named []result.Cluster
	var weighed outcome
	for _, part := range parts {
		all.Changes = append(all.Changes, part.Changes...)
		all.Images = append(all.Images, part.Images...)
		all.Findings = append(all.Findings, part.Findings...)
		all.Uncompared = append(all.Uncompared, part.Uncompared...)
		all.Clusters = append(all.Clusters, part.Clusters...)
		all.Assumptions = append(all.Assumptions, part.Assumptions...)
		for _, f := range part.told {
			c.weigh(&weighed, f)
		}
		named = append(named, result.Cluster{Units: part.units})
	}
	all.Findings = c.byCause(all.Findings)
	all.Failed, all.Incomplete, all.Inconclusive = weighed.failed(), weighed.incomplete, weighed.inconclusive()
	if all.Failed || slices.ContainsFunc(parts, func(part *comparer) bool { return part.named }) {
		return all, nil
	}
	return all, c.selector.notFound(named)
}

// A comparer compares one cluster.
type comparer struct {
	*scope
	result.Difference
	options  option.Diff
	baseExit *exit
	name     string
	units    []result.Unit
	told     []check.Finding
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
	options.Effects, options.Otherwise = c.effects(), c.whyNoEffect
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
	if c.cluster != nil {
		c.findings()
	} else {
		c.tell(c.merged.review)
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
		change.Reason = c.exit.names.Text(c.baseExit.names.Text(change.Reason))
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
			case i == 1 && u.Result.Skipped && len(u.Result.Objects) == 0:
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
		unit := diff.Unit{ID: u.ID, Target: u.Target}
		unit.Shadow = func(o *object.Object) *secrecy.Shadow { return cluster.ShadowOf(u, o) }
		if u.Parent != nil && !u.Root {
			unit.Parent = u.Parent.ID
		}
		if !c.left[u.ID] {
			unit.Objects = u.Result.Objects
		}
		units = append(units, unit)
	}
	return units
}

// effects returns what the merge does to each object.
func (c *comparer) effects() map[diff.Key]diff.Effect {
	effects := map[diff.Key]diff.Effect{}
	for _, step := range c.merged.outcome.Steps {
		placed := cmp.Or(step.New, step.Old)
		effect := diff.Effect{Effect: step.Effect, Reason: step.Reason, Restarts: step.Restarts}
		if step.Effect == result.Update && placed.Is("", "Secret") && len(placed.Placeholders) > 0 {
			effect.ReadBy = c.readers(placed.ID())
		}
		effects[diff.Key(merge.KeyOf(placed))] = effect
	}
	return effects
}

func (c *comparer) readers(id object.ID) (count int) {
	for _, u := range c.cluster.Units {
		if slices.ContainsFunc(u.Result.Needs, func(need engine.Need) bool { return need.ID == id }) {
			count++
		}
	}
	return count
}

// whyNoEffect explains a change to a unit's manifests of which the outcome has no step.
func (c *comparer) whyNoEffect(unit object.ID) string {
	if c.cluster != nil && c.merged.outcome.Head != c.cluster {
		return "the change to what " + unit.String() + " is made from is not applied, since that fails"
	}
	return "another unit has the object too"
}

func (c *comparer) findings() {
	verdict := c.merged.verdict
	sum := c.summarize(verdict)
	for i, u := range c.cluster.Units {
		switch unit := &sum.cluster.Units[i]; {
		case c.options.NoVerdicts:
			unit.Status, unit.BlockedBy = result.Skipped, ""
		case c.selector.picks(u): // One that the change does not reach has a verdict too.
			c.giveVerdict(unit, u, verdict)
		}
	}
	c.Clusters, c.Assumptions = []result.Cluster{sum.cluster}, sum.assumptions
	c.tell(sum.findings)
}

func (c *comparer) tell(findings []reported) {
	for _, f := range findings {
		c.Findings = append(c.Findings, f.shown)
		c.told = append(c.told, f.Finding)
	}
}
