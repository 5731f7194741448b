package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var pruneRule = &Rule{
	Name:     "prune",
	Severity: result.Warning,
	Summary:  "Merging deletes something that holds data",
	Doc: "This rule needs a base. After the merge, Flux deletes or replaces a PersistentVolumeClaim, a\n" +
		"PersistentVolume, a Namespace, a CRD or a database operator's custom resource. The cause may be\n" +
		"pruning, `force`, or a Helm release that is uninstalled. Preflux also reports a deletion that\n" +
		"depends on the order of reconciliation, as when an object moves from one Kustomization to another.",
	Scope: AfterMerging,
	Run:   checkLosses,
}

func checkLosses(p *Pass) {
	p.lostRoot()
	// One finding stands for all the objects that move between two units.
	moves := map[[2]*engine.Unit]*merge.Loss{}
	var losses []*merge.Loss
	for _, loss := range p.Outcome.Losses {
		route := [2]*engine.Unit{loss.From, loss.At.Owner}
		switch first := moves[route]; {
		case loss.IsOnBase() != (p.Cluster == p.Outcome.Base):
		case loss.Kind == merge.Moved && first != nil:
			first.Objects = slices.Concat(first.Objects, loss.Objects)
			first.IsRace = first.IsRace || loss.IsRace
		default:
			moves[route] = new(*loss)
			losses = append(losses, moves[route])
		}
	}
	for _, loss := range losses {
		// A unit's definition is reported as the unit's.
		u := loss.At.Owner
		if loss.Kind == merge.Reinstalled || loss.Kind == merge.Remediated || loss.Kind == merge.OldSpec {
			u = p.Unit(loss.At.ID())
		}
		d := finding(p.tracer.Field(loss.At.Owner, loss.At.Object, trace.Query{Path: loss.Field}), "")
		d.Message, d.Hint = describeLoss(loss)
		d.OnBase = loss.IsOnBase()
		p.report(u, d)
	}
}

func describeLoss(loss *merge.Loss) (message, hint string) {
	subject := merge.Describe(loss.At.ID())
	hint = "to keep it, first merge a change that annotates it with " + loss.Objects[0].Owner.Protection().String()
	const keepInRelease = "to keep an object, first merge a change that annotates it with helm.sh/resource-policy: keep"
	switch loss.Kind {
	case merge.Pruned:
		message = "merging deletes " + subject + ", and with it " + lostWith(loss)
		if loss.At.Kind == flux.Kustomization || loss.At.Kind == flux.HelmRelease {
			hint = "to keep the objects, first merge a change that sets suspend: true on it"
		}
	case merge.PruneTurnedOn:
		message = "merging may delete " + subject + ", and with it " + lostWith(loss) +
			"; that depends on whether its Kustomization gets prune: true before it reconciles the new revision"
	case merge.Forced:
		message = "the API server refuses the update of " + subject + ", so force deletes it, and with it " +
			lostWith(loss)
		hint = "keep the field as it was, or back up the data before you merge"
	case merge.Reinstalled:
		message = fmt.Sprintf("changing %s uninstalls the release of %s and installs another, which deletes %s",
			loss.Field, subject, listLost(loss))
		hint = keepInRelease
	case merge.Remediated:
		message = "the upgrade of " + subject + " fails, and its remediation uninstalls the release, which deletes " +
			listLost(loss)
		hint = "set upgrade.remediation.strategy: rollback; " + keepInRelease
	case merge.OldSpec:
		message = subject + " may reconcile the new revision with its old spec, and then prunes " + listLost(loss)
		hint = "change the Kustomization in one merge, and remove the files that it no longer reads in a later one"
	case merge.Moved:
		return describeMove(loss)
	}
	return message, hint
}

func describeMove(loss *merge.Loss) (message, hint string) {
	deletes := "deletes"
	if loss.IsRace {
		deletes = "may delete"
	}
	message = fmt.Sprintf("%s moves to %s, and on the way %s %s %s", merge.Describe(loss.At.ID()),
		merge.Describe(loss.At.Owner.ID), merge.Describe(loss.From.ID), deletes, listLost(loss))
	hint = "first merge a change that annotates the objects that move with " + loss.From.Protection().String()
	if loss.From.Kustomization != nil {
		hint += ", or that sets prune: false on " + merge.Describe(loss.From.ID)
	}
	return message, hint
}

// lostWith says what goes with the first object of a loss.
func lostWith(loss *merge.Loss) string {
	first := loss.Objects[0]
	rest := &merge.Loss{Objects: loss.Objects[1:], Unknown: loss.Unknown}
	switch holding := merge.Holding(first.Object); {
	case holding == "":
		return listLost(rest)
	case len(rest.Objects) > 0:
		return holding + ", including " + listLost(rest)
	default:
		return holding
	}
}

// listLost names the first few objects that hold data or, if none does, that are deleted.
func listLost(loss *merge.Loss) string {
	objects := loss.WithData()
	if len(objects) == 0 && len(loss.Unknown) == 0 {
		objects = loss.Objects
	}
	var names []string
	for _, o := range objects {
		names = append(names, merge.Describe(o.ID()))
	}
	for _, u := range loss.Unknown {
		names = append(names, "whatever "+merge.Describe(u.ID)+" has applied")
	}
	return listFew(names)
}

// listFew writes the first few names as in "a, b and c", and counts the rest.
func listFew(names []string) string {
	const most = 4
	if len(names) > most+1 {
		names = append(slices.Clone(names[:most]), fmt.Sprintf("%d more", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
