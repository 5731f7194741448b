package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var assumedRule = &Rule{
	Name:     assumedName,
	Severity: result.Warning,
	Summary:  "Preflux assumes that something exists in the cluster",
	Doc: "The repository uses something that it does not define, such as a Secret or a namespace, and Preflux\n" +
		"assumes that the cluster has it. An error of any other rule also becomes this warning if there is\n" +
		"evidence that it is caused by a value that only the cluster has.",
	Scope: WhenRendering,
	Run:   checkAssumptions,
}

// assumedName is apart from the rule, since every rule can refer to it.
const assumedName = "assumed"

func checkAssumptions(p *Pass) {
	p.eachUnit(p.unknowable)
	if p.RenderOnly || p.Plain {
		return
	}
	p.eachUnit(p.assumedInputs)
	p.eachUnit(p.assumedValues)
	p.eachUnit(p.foreignUnits)
	p.eachUnit(p.remoteCopy)
	p.assumedRoot()
	p.redirectedOwnSource()
}

// unknowable reports a unit that an unknown value keeps from being rendered.
func (p *Pass) unknowable(u *engine.Unit) {
	o := u.Result.Obstacle
	if o == nil || o.Kind != engine.Unknowable {
		return
	}
	d := p.obstacle(u, o.Kind, supplyHint(engine.Unknown{Placeholders: o.Placeholders}))
	d.Message = u.ID.String() + " is not rendered: " + o.Message
	if !p.RenderOnly {
		d.asAssumption()
	}
	p.report(u, d)
}

// assumedValues lists what a unit was rendered with in place of the cluster's values.
func (p *Pass) assumedValues(u *engine.Unit) {
	// A placeholder for a variable that is not set is no assumption.
	if slices.ContainsFunc(u.Result.Build.Remarks, func(r engine.Remark) bool {
		return r.Kind == engine.Substituted && r.Problem.Cause.Fails()
	}) {
		return
	}
	var placeholders []string
	for _, o := range u.Result.Objects {
		placeholders = append(placeholders, o.Placeholders...)
	}
	if u.Result.Values != nil {
		placeholders = append(placeholders, u.Result.Values.Placeholders...)
		for _, id := range u.Result.Values.Unknown {
			hint := supplyHint(engine.Unknown{Document: id})
			p.assume(u, assumption(result.AssumedValue, hint, "the values in %s change nothing that is checked", id))
		}
	}
	for _, placeholder := range (object.Placeholders{}).With(placeholders...) {
		const hint = "pass the ConfigMap or Secret that holds it with --supply, or decrypt it with --decrypt"
		p.assume(u, assumption(result.AssumedValue, hint, "the value that %s stands for is valid", placeholder))
	}
	for _, name := range u.Defaulted() {
		const hint = "pass the ConfigMaps and Secrets of postBuild.substituteFrom with --supply"
		p.assume(u, assumption(result.AssumedValue, hint, "the variable %s is not set, so its default is used", name))
	}
	for _, early := range p.SeenEarly(u) {
		p.assume(u, assumption(result.AssumedOther, orderHint,
			"%s is there when %s is installed, though it comes from %s, which waits for that release", early.What, u.ID,
			early.From.ID))
	}
}

func (p *Pass) assumedInputs(u *engine.Unit) {
	for _, provider := range u.Result.Set.AssumedInputs {
		d := finding(p.tracer.Unit(u, trace.At("spec", "inputsFrom")),
			"only the cluster knows the inputs that %s gives %s, so nothing is rendered for them", provider, u.ID)
		p.report(u, d.hint("pass the manifest of the provider, including status.exportedInputs, with --supply"))
	}
	if apis := u.Result.Release.AssumedAPIs; len(apis) > 0 {
		d := finding(p.tracer.Unit(u, trace.At()),
			"the chart of %s needs %s, which the repository does not define; Preflux assumes that the cluster "+
				"serves it", u.ID,
			strings.Join(apis, ", "))
		p.report(u, d.hint("if the cluster does serve it, pass --api-versions %s", strings.Join(apis, ",")))
	}
}

// foreignUnits lists the units that a unit applies to another cluster. They are for the
// Flux that runs there, of which nothing is known.
func (p *Pass) foreignUnits(u *engine.Unit) {
	for _, o := range u.Result.Objects {
		if u.Target != "" && flux.IsUnit(o) {
			const hint = "to test it, list that cluster's directory under clusters in .preflux.yaml"
			p.assume(u, assumption(result.AssumedOther, hint, "%s works in the other cluster; it is not rendered",
				o.ID()))
		}
	}
}

// remoteCopy lists a source that is this repository, but not its working tree.
func (p *Pass) remoteCopy(u *engine.Unit) {
	for _, source := range p.sourcesOf(u) {
		if p.IsRemoteCopy(source.Object) {
			hint := fmt.Sprintf("to test the working tree in its place, pass --source %s=.", source.ID())
			p.assume(u, assumption(result.AssumedOther, hint,
				"%s follows another revision of this repository, so it is fetched", source.ID()))
		}
	}
}

const appliedAsHint = "describe the Kustomization that applies it under clusters[].appliedAs in .preflux.yaml"

const sourceHint = "name the source that points at this repository under clusters[].source in .preflux.yaml"

// assumedRoot lists the guesses about a root that the repository does not define.
func (p *Pass) assumedRoot() {
	root := p.Units[0]
	if p.GuessedSource() {
		p.assume(root, assumption(result.AssumedOther, sourceHint,
			"%s, which the repository does not declare, is this repository", p.OwnSource()))
	}
	if implied, isCertain := p.ImpliedSource(); implied.Name != "" && !isCertain {
		p.assume(root, assumption(result.AssumedOther, sourceHint, "%s is this repository, since its paths are here",
			implied))
	}
	for _, u := range p.Units {
		for _, need := range u.Result.Needs {
			if need.Generated {
				p.assume(u, assumption(result.AssumedOther, "pass its manifest with --supply",
					"the %s %s that %s generates in other namespaces is this repository", need.ID.Kind, need.ID.Name,
					need.By))
			}
		}
	}
	if namespace := p.GuessedNamespace(); namespace != "" {
		i := slices.IndexFunc(root.Result.Objects, flux.IsUnit)
		spot := p.tracer.Unit(root, trace.At())
		if i >= 0 {
			spot = p.tracer.Field(root, root.Result.Objects[i], trace.At())
		}
		d := finding(spot, "no Kustomization in the repository applies this directory; Preflux assumes that its "+
			"objects go into the namespace %s", namespace)
		p.report(root, d.hint(appliedAsHint))
	}
	isDecrypted := func(o *object.Object) bool { return len(o.Placeholders) > 0 }
	if p.GuessedDecryption() && (root.Result.Private || slices.ContainsFunc(root.Result.Objects, isDecrypted)) {
		p.assume(root, assumption(result.AssumedOther, "pass its manifest with --supply", "%s decrypts with SOPS",
			root.ID))
	}
}
