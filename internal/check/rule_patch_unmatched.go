package check

import (
	"cmp"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxkustomize "github.com/fluxcd/pkg/apis/kustomize"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var patchUnmatchedRule = &Rule{
	Name:     "patch-unmatched",
	Severity: result.Warning,
	Summary:  "A patch's target selects nothing",
	Doc: `A patch or post-renderer names a target that is not there. Patches that select by kind or label alone,
those for Flux's own controllers, and shared ones that match in some other build are not reported.`,
	Scope: WhenBuilding,
	Run: func(p *Pass) {
		p.unmatchedPatches()
		p.eachUnit(p.unmatchedPostRenderers)
	},
}

// fluxControllers, and what flux bootstrap adds, are patched by name whether or
// not they are in the repository.
var fluxControllers = []string{
	"source-controller", "kustomize-controller", "helm-controller", "notification-controller",
	"flux-system", "image-reflector-controller", "image-automation-controller", "source-watcher",
}

// unmatchedPatches passes over a patch that many builds share, as a component's
// or a parent's, if it selects something in any of them.
func (p *Pass) unmatchedPatches() {
	if !slices.ContainsFunc(p.Units, func(u *engine.Unit) bool { return u.Result.Build.Summary.TargetMissing }) {
		return
	}
	unmatched := make([][]trace.Unmatched, len(p.Units))
	p.Run.InParallel(len(p.Units), func(i int) { unmatched[i] = p.tracer.Unmatched(p.Units[i]) })
	matched := map[string]bool{}
	for i, u := range p.Units {
		for _, key := range u.Result.Build.Summary.NamedPatches {
			matched[key] = matched[key] || !slices.ContainsFunc(unmatched[i], func(other trace.Unmatched) bool {
				return other.Key == key
			})
		}
	}
	for i, u := range p.Units {
		for _, patch := range unmatched[i] {
			forFlux := slices.ContainsFunc(fluxControllers, func(name string) bool {
				return strings.Contains(patch.Name, name)
			})
			if !matched[patch.Key] && !forFlux {
				matched[patch.Key] = true
				p.report(u, p.unmatchedPatch(u, patch))
			}
		}
	}
}

func (p *Pass) unmatchedPatch(u *engine.Unit, patch trace.Unmatched) *draft {
	d := finding(p.tracer.UnmatchedSpot(u, patch),
		"this patch does nothing: its target, the %s %s, is not in the build", cmp.Or(patch.Kind, "object"), patch.Name)
	var names []string
	for _, o := range u.Result.Objects {
		names = append(names, engine.Unhashed(o.Name))
		if engine.Unhashed(o.Name) == patch.Name && cmp.Or(patch.Kind, o.Kind) == o.Kind {
			if patch.Unaffixed != "" {
				return d.hint("write name: %s, since namePrefix and nameSuffix are added after the patch",
					patch.Unaffixed)
			}
			return d.hint("there is %s: check the target's other fields; it sees names and namespaces as they are "+
				"before this kustomization changes them", o.ID())
		}
	}
	if nearest := near.Typo(patch.Name, names); nearest != "" {
		return d.hint("did you mean %s?", nearest)
	}
	for _, o := range u.Result.Objects {
		if o.Kind == patch.Kind && extends(engine.Unhashed(o.Name), patch.Name) {
			return d.hint("there is %s: a target takes the name in the manifest, or the one with every prefix "+
				"and suffix that the bases add", o.ID())
		}
	}
	if patch.Kind != flux.HelmRelease &&
		slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool { return o.Kind == flux.HelmRelease }) {
		return d.hint("remove it; what a chart renders is patched by the HelmRelease's postRenderers")
	}
	return d.hint("preflux build ks %s shows the objects that there are", u.ID.Name)
}

// unmatchedPostRenderers goes by the release's final objects, so it passes over a
// release whose patches delete or rename any.
func (p *Pass) unmatchedPostRenderers(u *engine.Unit) {
	if u.Result.Release.Chart == nil || u.Result.Skipped ||
		slices.ContainsFunc([]string{"$patch", "/metadata/name", "/kind"}, u.Manifest.Contains) {
		return
	}
	var kinds, names []string
	for _, o := range u.Result.Objects {
		kinds = append(kinds, o.Kind)
		names = append(names, o.Name)
	}
	for i, renderer := range u.Release.Spec.PostRenderers {
		for j, patch := range cmp.Or(renderer.Kustomize, &helmv2.Kustomize{}).Patches {
			target, field, meant := cmp.Or(patch.Target, &fluxkustomize.Selector{}), "name", ""
			switch {
			case !slices.Contains(kinds, target.Kind) && near.Typo(target.Kind, kinds) != "":
				field, meant = "kind", near.Typo(target.Kind, kinds)
			case target.Name == "" || strings.ContainsAny(target.Name, `*+|?[(^$\`) ||
				slices.Contains(names, target.Name) || u.Result.Values.Unknown != nil:
				continue
			default:
				meant = near.Typo(target.Name, names)
			}
			at := object.Path{"spec", "postRenderers"}.Index(i).Child("kustomize", "patches").Index(j).
				Child("target", field)
			d := finding(p.tracer.Unit(u, trace.Query{Path: at}), "this patch does nothing: chart %s renders no %s",
				u.Result.Release.Chart.ChartName, strings.TrimSpace(cmp.Or(target.Kind, "object")+" "+target.Name))
			d.hint("preflux build hr %s shows what it renders", u.ID.Name)
			if meant != "" {
				d.hint("did you mean %s?", meant)
			}
			p.report(u, d)
		}
	}
}
