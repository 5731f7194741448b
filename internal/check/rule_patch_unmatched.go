package check

import (
	"cmp"
	"path"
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
	Summary:  "A patch's target does not match any object",
	Doc: "The `target` of a patch or post-renderer matches no object, so kustomize skips the patch without an\n" +
		"error. An example is a target named `prod-web` in the same kustomization that adds `namePrefix: prod-`.\n\n" +
		"Preflux does not report a target with only a kind or labels, one for Flux's own controllers, or a\n" +
		"shared patch that matches an object in another build.",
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
			return d.hint("there is %s: %s", o.ID(), otherFieldHint(patch, o))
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
	for _, o := range u.Result.Objects {
		if o.Name == patch.Name && isMistakenFor(patch.Kind, o.Kind) {
			return d.hint("did you mean kind: %s?", o.Kind)
		}
	}
	if patch.Kind != flux.HelmRelease &&
		slices.ContainsFunc(u.Result.Objects, func(o *object.Object) bool { return o.Kind == flux.HelmRelease }) {
		return d.hint("remove it; to patch an object from a chart, use postRenderers in the HelmRelease")
	}
	return d.hint("preflux build ks %s shows the objects in the build", u.ID.Name)
}

// otherFieldHint says what to change in a target that has the name and kind of an object.
func otherFieldHint(patch trace.Unmatched, o *object.Object) string {
	var wrong []string
	if patch.Group != "" && patch.Group != o.Group() {
		wrong = append(wrong, "group")
	}
	if patch.Version != "" && patch.Version != path.Base(o.APIVersion) {
		wrong = append(wrong, "version")
	}
	if patch.Namespace != "" && (patch.Namespace != o.Namespace || len(wrong) == 0) {
		wrong = append(wrong, "namespace")
	}
	switch {
	case len(wrong) == 0:
		return "check the target's selectors, and that the object is not added after the patch"
	case patch.Namespace == o.Namespace && wrong[0] == "namespace":
		return "remove namespace from the target, because the object gets that namespace only after the patch"
	}
	return "correct or remove the target's " + strings.Join(wrong, " and ")
}

// isMistakenFor reports whether one kind is easily written in place of another.
func isMistakenFor(written, actual string) bool {
	_, isWorkload := podIn(groupKind{"apps", written})
	_, isOtherWorkload := podIn(groupKind{"apps", actual})
	isLookalike := func(pair [2]string) bool {
		return slices.Contains(pair[:], written) && slices.Contains(pair[:], actual)
	}
	return written != actual && (isWorkload && isOtherWorkload || slices.ContainsFunc(lookalikes, isLookalike) ||
		near.Typo(written, []string{actual}) != "")
}

// unmatchedPostRenderers goes by the release's final objects, so it passes over a
// release whose patches delete or rename any.
func (p *Pass) unmatchedPostRenderers(u *engine.Unit) {
	if u.Result.Release.Chart == nil || u.Result.Skipped ||
		slices.ContainsFunc([]string{"$patch", "/metadata/name", "/kind"}, u.Manifest.Contains) {
		return
	}
	for i, renderer := range u.Release.Spec.PostRenderers {
		for j, patch := range cmp.Or(renderer.Kustomize, &helmv2.Kustomize{}).Patches {
			target := cmp.Or(patch.Target, &fluxkustomize.Selector{})
			field, hint := postRendererMiss(u, target)
			if field == "" {
				continue
			}
			at := object.Path{"spec", "postRenderers"}.Index(i).Child("kustomize", "patches").Index(j).
				Child("target", field)
			wanted := strings.TrimSpace(cmp.Or(target.Kind, "object") + " " + target.Name)
			if field == "namespace" {
				wanted += " with the namespace " + target.Namespace
			}
			d := finding(p.tracer.Unit(u, trace.Query{Path: at}), "this patch does nothing: chart %s renders no %s",
				u.Result.Release.Chart.ChartName, wanted)
			p.report(u, d.hint("%s", cmp.Or(hint, "preflux build hr "+u.ID.Name+" shows what it renders")))
		}
	}
}

// postRendererMiss returns the field that keeps a target from matching any of a release's objects, or "".
func postRendererMiss(u *engine.Unit, target *fluxkustomize.Selector) (field, hint string) {
	isLiteral := func(text string) bool {
		return !strings.ContainsAny(text, `*+|?[(^$\`) && !u.Manifest.Placeholders.In(text)
	}
	var kinds, names []string
	var named []*object.Object
	chart := u.Result.Release.Chart
	for _, o := range u.Result.Objects {
		kinds = append(kinds, o.Kind)
		if o.Name == target.Name || o.Placeholders.In(o.Name) && fitsUnknown(o.Name, o.Placeholders, target.Name) {
			named = append(named, o)
		}
		if cmp.Or(target.Kind, o.Kind) == o.Kind {
			names = append(names, o.Name)
		}
	}
	if meant := near.Typo(target.Kind, kinds); meant != "" && !slices.Contains(kinds, target.Kind) {
		return "kind", "did you mean " + meant + "?"
	}
	if target.Name == "" || !isLiteral(target.Name) || !isLiteral(target.Kind) || isGuessed(u) {
		return "", ""
	}
	i := slices.IndexFunc(named, func(o *object.Object) bool { return cmp.Or(target.Kind, o.Kind) == o.Kind })
	if i >= 0 {
		// Helm sets the release's namespace only after the post-renderers. Until then, kustomize takes it as default.
		id := named[i].ID()
		isTooEarly := chart.Unplaced[id] && target.Namespace != "" && target.Namespace != "default"
		if isTooEarly && isLiteral(target.Namespace) && !chart.PostRendered[id] {
			return "namespace", "remove namespace from the target, because Helm sets it only after the post-renderers"
		}
		return "", ""
	}
	for _, o := range named {
		if isMistakenFor(target.Kind, o.Kind) {
			return "kind", "did you mean " + o.Kind + "?"
		}
	}
	meant := near.Typo(target.Name, names)
	if len(names) == 1 && (extends(names[0], target.Name) || extends(target.Name, names[0])) {
		meant = names[0]
	}
	if meant != "" {
		return "name", "did you mean " + meant + "?"
	}
	// The chart may well have the object and not render it, as with a hook for upgrades or a part that is off.
	if len(named) > 0 && len(names) == 0 || target.Kind == "Job" || target.Kind == "Pod" {
		return "", ""
	}
	return "name", ""
}
