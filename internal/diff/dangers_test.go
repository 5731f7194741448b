package diff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/object"
)

type dangerTest struct {
	base, head []Unit
	want       string // a line for each danger
}

func testDangers(t *testing.T, tests map[string]dangerTest) {
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, d := range compare(t, test.base, test.head, Options{}).Dangers {
				side := map[bool]string{true: "base", false: "head"}[d.OnBase]
				got = append(got, fmt.Sprintf("%s %s %s:%s/%s:%s %s",
					[]string{Loss: "prune", Immutable: "immutable"}[d.Kind], d.Severity, side, d.Unit.Name,
					d.Object.Name, d.Path, d.Message))
				if d.Hint == "" {
					t.Errorf("%s has no hint", d.Message)
				}
			}
			if diff := cmp.Diff(test.want, strings.Join(got, "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

const claim = "PersistentVolumeClaim data"

func annotated(object, annotation string) string {
	return object + " metadata: {annotations: {" + annotation + "}}"
}

func with(units []Unit, edit func(*Unit)) []Unit {
	edit(&units[0])
	return units
}

func TestPrune(t *testing.T) {
	const (
		keeps     = "Kustomization app spec: {prune: false}"
		release   = "HelmRelease r"
		crd       = "CustomResourceDefinition apps.example.com spec: {group: example.com, names: {kind: App}}"
		claimLost = "merging deletes PersistentVolumeClaim ns/data, and with it its data, unless its storage " +
			"retains that"
		appLost = "prune warning base:root/app: merging deletes Kustomization ns/app, and with it " +
			"PersistentVolumeClaim ns/data"
	)
	testDangers(t, map[string]dangerTest{
		"claim":            {one(app, claim, "ConfigMap c"), one(app), "prune warning base:app/data: " + claimLost},
		"prune turned on":  {one(keeps, claim), one(app), "prune warning base:app/data: " + claimLost},
		"prune turned off": {one(app, claim), one(keeps), ""},
		"annotation":       {one(app, annotated(claim, "kustomize.toolkit.fluxcd.io/prune: Disabled")), one(app), ""},
		"label": {
			one(app, claim+" metadata: {labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}"), one(app), "",
		},
		"left alone": {one(app, claim), with(one(app), func(u *Unit) {
			u.Unsent = []*object.Object{obj(claim)}
		}), ""},
		"other target":      {one(app, claim), with(one(app, claim), func(u *Unit) { u.Target = "ns/k" }), ""},
		"chart drops claim": {one(release, claim), one(release), "prune warning base:r/data: " + claimLost},
		"resource policy":   {one(release, annotated(claim, "helm.sh/resource-policy: keep")), one(release), ""},
		"wrong annotation": {
			one(release, annotated(claim, "kustomize.toolkit.fluxcd.io/prune: disabled")), one(release),
			"prune warning base:r/data: " + claimLost,
		},
		"crds and hooks": {with(one(release, crd, claim), func(u *Unit) {
			u.Objects[0], u.Objects[1] = u.Objects[0].As(object.ChartCRD), u.Objects[1].As(object.Hook)
		}), one(release), ""},
		"resource set": {
			one("ResourceSet s", claim), one("ResourceSet s"), "prune warning base:s/data: " + claimLost,
		},
		"resource set keeps": {
			one("ResourceSet s", annotated(claim, "fluxcd.controlplane.io/prune: disabled")), one("ResourceSet s"), "",
		},
		"namespace in use": {one(app, "Namespace ns", "ConfigMap c"), one(app, "ConfigMap c"),
			"prune warning base:app/ns: merging deletes Namespace ns, and with it everything in it, including " +
				"ConfigMap ns/c, which the repository still has"},
		"definition in use": {one(app, crd, "App a"), one(app, "App a"),
			"prune warning base:app/apps.example.com: merging deletes CustomResourceDefinition " +
				"apps.example.com, and with it every object of that kind, including App ns/a, which the " +
				"repository still has"},

		"removed parent": {under(unit(root), under(unit(app, "Namespace web"), one(release, claim, "Deployment d"))),
			one(root), "prune warning base:root/app: " +
				"merging deletes Kustomization ns/app, and with it PersistentVolumeClaim ns/data, " +
				"HelmRelease ns/r and " +
				"Namespace web"},
		"removed release": {
			under(unit(root), one(release, "Deployment d")), one(root),
			"prune warning base:root/r: merging deletes HelmRelease ns/r, and with it its release",
		},
		"suspended release":   {under(unit(root), one(release+" spec: {suspend: true}", claim)), one(root), ""},
		"stateless unit":      {under(unit(root), one(app, "Deployment d")), one(root), ""},
		"parent never prunes": {under(unit("Kustomization root"), one(app, claim)), one("Kustomization root"), ""},
		"mirror prune":        {under(unit(root), one(keeps, claim)), one(root), ""},
		"orphan": {
			under(unit(root), one("Kustomization app spec: {prune: true, deletionPolicy: Orphan}", claim)), one(root),
			"",
		},
		"delete": {
			under(unit(root), one("Kustomization app spec: {prune: false, deletionPolicy: Delete}", claim)), one(root),
			appLost,
		},
		"removed cluster":     {under(unit(root, root), one(app, claim)), nil, ""},
		"root applies itself": {with(one(root, root, claim), func(u *Unit) { u.Parent = u.ID }), nil, ""},

		"renamed release": {under(unit(root), one(release, claim)),
			under(unit(root), one(release+" spec: {releaseName: other}", claim)),
			"prune warning head:root/r:spec.releaseName changing spec.releaseName uninstalls the release of " +
				"HelmRelease ns/r and installs another, " +
				"which deletes PersistentVolumeClaim ns/data"},
		"name spelt out": {
			under(unit(root), one(release, claim)),
			under(unit(root), one(release+" spec: {releaseName: r, targetNamespace: ns}", claim)), "",
		},
	})
}

func TestMoves(t *testing.T) {
	const (
		to    = "Kustomization to spec: {prune: true}"
		waits = "Kustomization app spec: {prune: true, dependsOn: [{name: to}]}"
		moves = "prune warning head:to/data: PersistentVolumeClaim ns/data moves to Kustomization ns/to, and " +
			"Kustomization ns/app may delete it on the way"
	)
	move := func(from string, objects ...string) (base, head []Unit) {
		return slices.Concat(one(from, objects...), one(to)), slices.Concat(one(from), one(to, objects...))
	}
	tests := map[string]dangerTest{
		"renamed unit": {under(unit(root), one(app, claim)), under(unit(root), one(to, claim)), moves},
		"two owners": {
			slices.Concat(one(app, claim), one(to, claim)), slices.Concat(one(app), one(to, claim)), moves,
		},
	}
	add := func(name, want, from string, objects ...string) {
		base, head := move(from, objects...)
		tests[name] = dangerTest{base, head, want}
	}
	add("claim", moves, app, claim)
	add("several", "prune warning head:to/data: PersistentVolumeClaim ns/data and ConfigMap ns/c move to "+
		"Kustomization ns/to, "+
		"and Kustomization ns/app may delete them on the way", app, "ConfigMap c", claim)
	add("no pruning", "", "Kustomization app spec: {prune: false}", claim)
	add("protected", "", app, annotated(claim, "kustomize.toolkit.fluxcd.io/prune: disabled"))
	add("old owner waits", "", waits, claim)
	testDangers(t, tests)
}

func TestImmutable(t *testing.T) {
	const (
		forced  = "Kustomization app spec: {force: true}"
		refused = " cannot be updated, so the API server refuses this change"
	)
	change := func(unit, pattern, want string) dangerTest {
		return dangerTest{
			one(unit, strings.ReplaceAll(pattern, "?", "a")), one(unit, strings.ReplaceAll(pattern, "?", "b")), want,
		}
	}
	const selector, job = " spec: {selector: {matchLabels: {helm.sh/chart: v?}}}", "Job j spec: {template: {spec: " +
		"{containers: [{name: c, image: i?}]}}"
	const selectorRefused = `/d:spec.selector.matchLabels["helm.sh/chart"] spec.selector of Deployment ns/d` + refused
	hook := change("HelmRelease r", job+"}", "")
	for _, objects := range [][]*object.Object{hook.base[0].Objects, hook.head[0].Objects} {
		objects[0] = objects[0].As(object.Hook)
	}
	testDangers(t, map[string]dangerTest{
		"selector": change(app, "Deployment d"+selector, "immutable error head:app"+selectorRefused),
		"mutable":  change(app, "Deployment d spec: {template: {spec: {serviceAccountName: s?}}}", ""),
		"force":    change(forced, "Deployment d"+selector, ""),
		"force annotation": change(app,
			annotated("Deployment d", "kustomize.toolkit.fluxcd.io/force: enabled")+","+selector, ""),
		"created once": change(app,
			annotated("Deployment d", "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent")+","+selector, ""),
		"helm force": change("HelmRelease r spec: {upgrade: {force: true}}", "Deployment d"+selector,
			"immutable error head:r"+selectorRefused),
		"placeholder": change(app, "Deployment d spec: {selector: {matchLabels: {app: unknown--x?}}}", ""),
		"hook":        hook,
		"job": change(app, job+"}",
			"immutable error head:app/j:spec.template.spec.containers[0].image spec.template of Job ns/j"+refused),
		"expiring job": change(app, job+", ttlSecondsAfterFinished: 60}",
			"immutable warning head:app/j:spec.template.spec.containers[0].image spec.template of Job ns/j"+refused+
				" until the Job has expired"),
		"forced claim": change(forced, claim+" spec: {storageClassName: s?}",
			"prune warning head:app/data:spec.storageClassName spec.storageClassName of "+
				"PersistentVolumeClaim ns/data cannot be updated, so force deletes it, and with it its data, "+
				"unless its "+
				"storage retains that"),
	})
}
