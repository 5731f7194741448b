package check

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// fluxControllers, and what flux bootstrap adds, are patched by name whether or
// not they are in the repository.
var fluxControllers = []string{
	"source-controller", "kustomize-controller", "helm-controller", "notification-controller",
	"flux-system", "image-reflector-controller", "image-automation-controller", "source-watcher",
}

// unmatchedPatches passes over a patch that many builds share, as a component's
// or a parent's, if it selects something in any of them.
func (c *checker) unmatchedPatches() {
	if !slices.ContainsFunc(c.Units, func(u *engine.Unit) bool { return u.Doubtful }) {
		return
	}
	unmatched := make([][]trace.Unmatched, len(c.Units))
	var group sync.WaitGroup
	for i, u := range c.Units {
		if u.Doubtful {
			group.Go(func() { c.Engine.Busy(func() { unmatched[i] = c.tracer.Unmatched(u) }) })
		}
	}
	group.Wait()
	matched := map[string]bool{}
	for i, u := range c.Units {
		for _, key := range u.NamedPatches {
			matched[key] = matched[key] || !slices.ContainsFunc(unmatched[i], func(p trace.Unmatched) bool { return p.Key == key })
		}
	}
	for i, u := range c.Units {
		for _, patch := range unmatched[i] {
			forFlux := slices.ContainsFunc(fluxControllers, func(name string) bool { return strings.Contains(patch.Name, name) })
			if !matched[patch.Key] && !forFlux {
				matched[patch.Key] = true
				c.report(u, c.unmatchedPatch(u, patch))
			}
		}
	}
}

func (c *checker) unmatchedPatch(u *engine.Unit, patch trace.Unmatched) *draft {
	d := warning(diag.RulePatchUnmatched, c.tracer.UnmatchedSpot(u, patch), "this patch does nothing: its target, the %s %s, is not in the build", cmp.Or(patch.Kind, "object"), patch.Name)
	var names []string
	for _, o := range u.Objects {
		if names = append(names, engine.Unhashed(o.Name)); engine.Unhashed(o.Name) == patch.Name && cmp.Or(patch.Kind, o.Kind) == o.Kind {
			return d.hint("there is %s: check the target's other fields; it sees names and namespaces as they are before this kustomization changes them", o.ID())
		}
	}
	if nearest := near.Typo(patch.Name, names); nearest != "" {
		return d.hint("did you mean %s?", nearest)
	}
	if patch.Kind != engine.HelmRelease && slices.ContainsFunc(u.Objects, func(o *object.Object) bool { return o.Kind == engine.HelmRelease }) {
		return d.hint("remove it; what a chart renders is patched by the HelmRelease's postRenderers")
	}
	return d.hint("correct the target, or remove the patch")
}

// unmatchedPostRenderers goes by the release's final objects, so it passes over a
// release whose patches delete or rename any.
func (c *checker) unmatchedPostRenderers(u *engine.Unit) {
	if u.Chart == nil || u.Aside || slices.ContainsFunc([]string{"$patch", "/metadata/name", "/kind"}, u.Manifest.Contains) {
		return
	}
	var kinds, names []string
	for _, o := range u.Objects {
		kinds, names = append(kinds, o.Kind), append(names, o.Name)
	}
	for i, renderer := range u.Release.Spec.PostRenderers {
		for j, patch := range cmp.Or(renderer.Kustomize, &helmv2.Kustomize{}).Patches {
			target, field, meant := cmp.Or(patch.Target, &fluxkustomize.Selector{}), "name", ""
			switch {
			case !slices.Contains(kinds, target.Kind) && near.Typo(target.Kind, kinds) != "":
				field, meant = "kind", near.Typo(target.Kind, kinds)
			case target.Name == "" || strings.ContainsAny(target.Name, `*+|?[(^$\`) || slices.Contains(names, target.Name) || u.Values.Unknown != nil:
				continue
			default:
				meant = near.Typo(target.Name, names)
			}
			at := object.Path{"spec", "postRenderers"}.Index(i).Child("kustomize", "patches").Index(j).Child("target", field)
			d := warning(diag.RulePatchUnmatched, c.tracer.Unit(u, trace.Query{Path: at}), "this patch does nothing: chart %s renders no %s",
				u.Chart.ChartName, strings.TrimSpace(cmp.Or(target.Kind, "object")+" "+target.Name))
			if d.hint("preflux build hr %s shows what it renders", u.ID.Name); meant != "" {
				d.hint("did you mean %s?", meant)
			}
			c.report(u, d)
		}
	}
}
