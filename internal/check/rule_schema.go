package check

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var schemaRule = &Rule{
	Name:     "schema",
	Severity: result.Error,
	Summary:  "The API server refuses an object",
	Doc: "The API server refuses an object: a field has the wrong type, is required or is unknown, the name or\n" +
		"namespace is not valid, a CEL validation rule fails, or the cluster does not serve the API. Preflux\n" +
		"validates custom resources against the CRDs in the repository and in its charts.",
	Run: checkSchemas,
}

func checkSchemas(p *Pass) {
	p.eachUnit(func(u *engine.Unit) {
		for i, found := range p.serving(u).objects {
			p.checkServed(u, u.Result.Objects[i], found)
		}
		for _, r := range p.refusals(u) {
			if r.cause == nil {
				p.reportRefusal(u, r, p.refused(u, r))
			}
		}
	})
	p.surroundings()
}

func (p *Pass) refused(u *engine.Unit, r refusal) *draft {
	d := finding(p.tracer.Field(u, r.object, trace.Query{Path: r.Path}), "%s: %s", r.object.ID(), r.Message)
	d.Hint = cmp.Or(r.Hint, explainHint(r.object, r.Path))
	d.OfField = r.Quoting
	// Older versions of Kubernetes take an address or a CIDR that is written loosely.
	isLoose := strings.Contains(r.Message, "beyond the prefix length") || strings.Contains(r.Message, "leading 0s")
	if isLoose && p.GuessedKubeVersion {
		d.note(result.Pos{}, guessedKubeNote)
	}
	d.Remedy = renaming(u, d.Spot, r.Meant)
	d.Computed, d.Uncomputed = r.Computed, r.Uncomputed
	p.noteTemplate(d, u, r.object)
	if missing := u.ValueToSet(r.object, r.Path); missing != nil {
		d.hint("set %s in the release's values", missing)
	}
	d.isOfRefusedValue = p.isOfRefusedValue(u, r)
	p.explainUnquotedValue(d, u, r)
	p.explainBuildMetadata(d, u, r)
	if u.ID.Kind == flux.ResourceSet && r.WrongType && strings.Contains(d.Spot.Text, "<<") {
		d.hint("a template's result is read as YAML: pipe it through quote for a string, or int for a number")
	}
	return d
}

// explainUnquotedValue replaces the advice to quote a value where the chart would drop those quotes.
func (p *Pass) explainUnquotedValue(d *draft, u *engine.Unit, r refusal) {
	if u.Result.Release.Chart == nil || r.Hint != apiserver.QuoteHint {
		return
	}
	at := p.tracer.ResponsibleValue(u, r.object, r.Path)
	value, isSet := object.Get(u.Result.Values.Merged, at...)
	if at == nil || !isSet {
		return
	}
	quoted := runtime.DeepCopyJSON(u.Result.Values.Merged)
	object.Set(quoted, at, fmt.Sprint(value))
	if u.RendersAlike(engine.ValueEdit{Path: at[:1], Value: quoted[at[0]]}) {
		d.hint(`the chart prints %s without quotes, so put quotes inside the value, as in "'1'"`, at)
	}
}

// explainBuildMetadata says where the part of a chart's version comes from that the chart's author has never seen.
func (p *Pass) explainBuildMetadata(d *draft, u *engine.Unit, r refusal) {
	chart := u.Result.Release.Chart
	if chart == nil {
		return
	}
	_, metadata, _ := strings.Cut(chart.ChartVersion, "+")
	if metadata == "" || !strings.Contains(object.String(p.tracer.Outline(r.object), r.Path...), "+"+metadata) {
		return
	}
	const ways = `make the chart write .Chart.Version | replace "+" "_", or set the field in a post-renderer`
	switch template := u.Release.Spec.Chart; {
	case template == nil && u.Release.Spec.ChartRef.Kind != "HelmChart",
		template != nil && template.Kind == "OCIRepository":
		d.hint("Flux adds + and the artifact's digest to the chart's version: %s", ways)
	case template != nil && template.Spec.ReconcileStrategy == "Revision":
		d.hint("under reconcileStrategy: Revision, Flux adds + and the revision to the chart's version: %s", ways)
	case template != nil && len(template.Spec.ValuesFiles) > 0:
		d.hint("with valuesFiles, Flux adds + and a number to the chart's version: %s", ways)
	}
}

// fieldName matches a step of a path that is safe in a command, and no list index.
var fieldName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// explainHint says where a field's valid values are described.
func explainHint(o *object.Object, at object.Path) string {
	steps := []string{strings.ToLower(o.Kind)}
	if !fieldName.MatchString(o.Kind) {
		return ""
	}
	for _, step := range at {
		if strings.Trim(step, "0123456789") == "" {
			continue
		}
		if !fieldName.MatchString(step) || slices.Contains(freeMaps, steps[len(steps)-1]) {
			break
		}
		steps = append(steps, step)
	}
	return "run kubectl explain " + strings.Join(steps, ".") + " to see what it accepts"
}

// freeMaps are the usual fields whose keys are the user's, and so have no description.
var freeMaps = []string{
	"labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData", "binaryData", "limits", "requests",
}

func (p *Pass) checkServed(u *engine.Unit, o *object.Object, found served) {
	if found.unserved {
		p.unserved(u, o, p.GroupAPIs(u.Target, o.Group()))
	}
	if found.meantGroup != "" {
		d := finding(p.tracer.Field(u, o, trace.At("apiVersion")), "%s: nothing defines the API group %s", o.ID(),
			o.Group())
		d.hint("did you mean %s? If the cluster does serve it, pass --api-versions %s", found.meantGroup,
			o.APIVersion)
		d.stops = ready.StageOf(u, o)
		p.report(u, d)
	}
	if found.lacksNamespace {
		d := finding(p.tracer.Field(u, o, trace.At()), "%s has no namespace, and Flux gives it no default", o.ID())
		d.hint("set metadata.namespace, namespace in kustomization.yaml, or the Kustomization's targetNamespace")
		d.stops = ready.Applied
		p.report(u, d)
	}
}

const servedHint = "if the cluster does serve it, pass --api-versions "

const guessedKubeNote = "Preflux has guessed the version of Kubernetes: set it with --kube-version, or kubeVersion " +
	"in " +
	".preflux.yaml"

const guessedFluxNote = "the repository does not say which Flux runs, so Preflux assumes 2.%d: set the version with " +
	"--flux-version, or " +
	"fluxVersion in .preflux.yaml"

func (p *Pass) fluxVersion() string {
	return cmp.Or(p.Settings().Version, fmt.Sprint("2.", flux.LatestMinor))
}

func (p *Pass) unserved(u *engine.Unit, o *object.Object, group []engine.Served) {
	var kinds []string
	replacement, _ := p.Server().Replacement(o.APIVersion, o.Kind)
	for _, api := range group {
		kinds = append(kinds, api.Kind)
		if api.Kind == o.Kind && api.CRD.Object != nil && !p.hasOtherFlux(u, o) {
			replacement = api.APIVersion
		}
	}
	field, hint := "apiVersion", "use apiVersion: "+replacement
	if replacement == "" {
		field, hint = "kind", servedHint+o.APIVersion+"/"+o.Kind
		slices.Sort(kinds)
		if near.Typo(o.Kind, kinds) != "" {
			hint = "did you mean " + near.Typo(o.Kind, kinds) + "?"
		}
	}
	d := finding(p.tracer.Field(u, o, trace.At(field)), "%s: the cluster (Kubernetes %s) does not serve %s in %s",
		o.ID(), p.KubeVersion, o.Kind, o.APIVersion)
	_, oldFlux := lastServed[path.Base(o.APIVersion)]
	oldFlux = oldFlux && strings.HasSuffix(o.Group(), ".toolkit.fluxcd.io")
	if oldFlux {
		d.Message = fmt.Sprintf("%s: Flux %s does not serve %s in %s", o.ID(), p.fluxVersion(), o.Kind, o.APIVersion)
	}
	// The repository does not say which Flux runs, or which APIs are turned on.
	guessesFlux := oldFlux && replacement != "" && p.Settings().Version == ""
	if guessesFlux || p.Server().Optional(o.APIVersion, o.Kind) {
		d.API = o.APIVersion + "/" + o.Kind
		hint = strings.TrimSuffix(hint, servedHint+d.API) + "; " + servedHint + d.API + " (preflux init declares it)"
		hint = strings.TrimPrefix(hint, "; ")
	}
	switch {
	case guessesFlux:
		d.note(result.Pos{}, guessedFluxNote, flux.LatestMinor)
	case !oldFlux && replacement != "" && p.GuessedKubeVersion && strings.Contains(o.APIVersion, "beta"):
		d.note(result.Pos{}, guessedKubeNote)
	}
	if oldFlux && replacement != "" {
		d.Cause = fmt.Sprintf("Flux %s no longer serves %s", p.fluxVersion(), o.APIVersion)
		if guessesFlux {
			d.Cause = fmt.Sprintf("Preflux assumes Flux %s, and that version no longer serves some APIs",
				p.fluxVersion())
		}
		if u.Kustomization != nil && d.Spot.Exact {
			d.Remedy = &Remedy{Kind: MigrateAPI, Text: o.APIVersion, With: replacement, ObjectKind: o.Kind}
		}
	} else if replacement != "" {
		d.Cause = fmt.Sprintf("the cluster does not serve %s in %s", o.Kind, o.APIVersion)
	}
	p.noteTemplate(d, u, o)
	d.stops = ready.StageOf(u, o)
	p.report(u, d.hint("%s", hint))
}

// surroundings reports the namespaces and API groups that nothing provides: once
// each where they are assumed, and for each unit where they are errors.
func (p *Pass) surroundings() {
	type key struct {
		target string
		what   object.ID
	}
	told := map[key]bool{}
	for _, u := range p.Units {
		for _, use := range p.serving(u).uses {
			switch {
			case use.From != nil:
			case p.isNeverDefined(u.Target, use.What):
				d := finding(p.tracer.Field(u, use.By, trace.At("apiVersion")),
					"%s: its CustomResourceDefinition is never applied", use.By.ID())
				d.stops = ready.Applied
				p.report(u, d.hint("if the CRD is in a chart's crds/, set upgrade.crds: CreateReplace in that "+
					"HelmRelease; otherwise resume the unit that has it"))
			case p.ClosedWorld && p.uncheckedMaker(use.What, u) != nil:
				p.leaveUnchecked(u, p.uncheckedMaker(use.What, u))
			case p.ClosedWorld || p.existed(u.Target, use.What) || !told[key{u.Target, use.What}]:
				told[key{u.Target, use.What}] = true
				p.report(u, p.unprovided(u, use))
			case use.What.Group != "":
				p.assume(u, assumedGroup(use.What.Group))
			default:
				p.assume(u, assumedObject(use.What))
			}
		}
	}
}

// isNeverDefined reports whether a merge brings the CRDs of an API group, and does not apply them.
func (p *Pass) isNeverDefined(target string, group object.ID) bool {
	for at, kept := range p.Kept.Objects {
		_, itsGroup, _ := strings.Cut(at.Name, ".")
		if kept.Object == nil && at.Target == target && at.Kind == "CustomResourceDefinition" &&
			group == (object.ID{Group: itsGroup}) {
			return true
		}
	}
	return false
}

func (p *Pass) unprovided(u *engine.Unit, use ready.Use) (d *draft) {
	o, gone := use.By, p.existed(u.Target, use.What)
	if use.What == (object.ID{Kind: "Namespace"}) {
		return warning(p.tracer.Field(u, o, trace.At()),
			"%s has no namespace; Preflux assumes that the Kustomization which applies this directory sets one",
			o.ID()).
			asAssumption().hint("Flux refuses it unless the Kustomization has a targetNamespace: set namespace in " +
			"kustomization.yaml, or pass the cluster's directory with -p")
	}
	if group := use.What.Group; group != "" {
		d = finding(p.tracer.Field(u, o, trace.At("apiVersion")), "%s: nothing defines the API group %s", o.ID(),
			group).
			hint("add its CRDs to the repository, or %s; with --api-versions %s, Preflux accepts the objects "+
				"without validating them", supplyFromCluster,
				o.APIVersion)
		if !p.ClosedWorld && !gone {
			d.asAssumptionOf(assumedGroup(group)).Message = "no CRD in the repository defines the API group " + group +
				", so its objects are not validated"
			if p.uncheckedMaker(use.What, u) != nil {
				d.note(result.Pos{}, "the CRDs may be in a source that Preflux cannot reach, so look at that first")
			}
		}
	} else {
		var spot trace.Spot
		if o == u.Manifest && u.Release != nil {
			spot = p.tracer.Unit(u, trace.At("spec", "storageNamespace"))
		} else {
			spot = p.tracer.Field(u, o, trace.At("metadata", "namespace"))
		}
		d = finding(spot, "%s: nothing creates the namespace %s", o.ID(), use.What.Name).
			hint("add a Namespace object; %s", declareHint)
		var names []string
		for _, placed := range p.List(u.Target, "", "Namespace") {
			names = append(names, placed.Name)
		}
		d.Missing = use.What
		if near.Typo(use.What.Name, names) != "" {
			d.hint("did you mean %s?", near.Typo(use.What.Name, names)).Missing = object.ID{}
		}
		if !p.ClosedWorld && !gone {
			d.asAssumptionOf(assumedObject(use.What)).Message = "the repository does not create the namespace " +
				use.What.Name +
				"; Preflux assumes that it exists"
		}
	}
	d.stops = ready.Applied
	if gone {
		// The unit may well be applied before that is pruned. It fails from then on.
		d.stops = ready.Ready
		d.hint("keep it, or also remove the objects that use it").Message += ", since this change removes it"
	}
	return d
}
