package check

import (
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var assumedRule = &Rule{
	Name:     assumedName,
	Severity: result.Warning,
	Summary:  "Something is taken to exist in the cluster",
	Doc: `Something that the repository does not show is taken to be in the cluster. Any rule's error becomes this
warning if there is evidence that it comes from a value that only the cluster has.`,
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
	p.assumedRoot()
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
		const hint = "give the ConfigMap or Secret that holds it with --supply, or decrypt it with --decrypt"
		p.assume(u, assumption(result.AssumedValue, hint, "the value that %s stands for is valid", placeholder))
	}
	for _, name := range u.Defaulted() {
		const hint = "give the ConfigMaps and Secrets of postBuild.substituteFrom with --supply"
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
		p.report(u, d.hint("give the provider, with its status.exportedInputs, with --supply"))
	}
	if apis := u.Result.Release.AssumedAPIs; len(apis) > 0 {
		d := finding(p.tracer.Unit(u, trace.At()),
			"the chart of %s needs %s, which nothing here defines; it is taken to be served", u.ID,
			strings.Join(apis, ", "))
		p.report(u, d.hint("say so with --api-versions %s", strings.Join(apis, ",")))
	}
}

// assumedRoot lists the guesses about a root that the repository does not define.
func (p *Pass) assumedRoot() {
	root := p.Units[0]
	if p.GuessedSource() {
		p.assume(root, assumption(result.AssumedOther, "state it under clusters[].source in .preflux.yaml",
			"%s, which the repository does not declare, is this repository", p.OwnSource()))
	}
	isDecrypted := func(o *object.Object) bool { return len(o.Placeholders) > 0 }
	if p.GuessedDecryption() && (root.Result.Private || slices.ContainsFunc(root.Result.Objects, isDecrypted)) {
		p.assume(root, assumption(result.AssumedOther, "give its manifest with --supply", "%s decrypts with SOPS",
			root.ID))
	}
}
