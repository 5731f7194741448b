package check

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/sops"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var buildRule = &Rule{
	Name:     "build",
	Severity: result.Error,
	Summary:  "A YAML file, a kustomize build or a ResourceSet template has an error",
	Doc: "A file is not valid YAML, a path does not exist, the kustomize build of a Kustomization fails, or\n" +
		"the template of a ResourceSet does not render. Flux applies nothing from that Kustomization or\n" +
		"ResourceSet.",
	Scope: WhenRendering,
	Run:   func(p *Pass) { p.eachUnit(p.checkBuild) },
}

func (p *Pass) checkBuild(u *engine.Unit) {
	d := p.obstacle(u, engine.BadRender, "")
	if d != nil && !isAboutValuesFrom(u.Result.Obstacle) {
		if u.ID.Kind == flux.ResourceSet {
			d.Template = u.Result.Obstacle.Message
		}
		if u.Result.Obstacle.Field.HasPrefix(object.Path{"spec", "decryption"}) {
			d.hint("in the decryption Secret, a key that ends in .agekey must hold an age identity, and one that " +
				"ends in .asc an armored OpenPGP key")
		}
		p.report(u, p.explainByCheckout(u, d))
	}
	if d, fetching := p.buildFailure(u); d != nil && !fetching {
		p.report(u, p.explainByCheckout(u, d))
		p.otherBrokenFiles(u, d)
	}
	p.refusedObjects(u)
	if !p.RenderOnly && !p.Plain {
		p.instances(u)
	}
}

// otherBrokenFiles reports the files that a build would fail on next.
func (p *Pass) otherBrokenFiles(u *engine.Unit, first *draft) {
	if first.Unreachable || first.Rule == assumedName {
		return
	}
	for _, found := range p.tracer.BrokenFiles(u) {
		isTold := found.File == first.File && (found.Line == first.Line || found.Unparsed)
		if isTold || found.Remote != "" || u.Manifest.Placeholders.In(found.Message) {
			continue
		}
		d := failure(found.Spot, "%s", found.Message).hint("%s", found.Hint)
		d.Read = first.Read
		p.report(u, d)
	}
}

// refusedObjects reports the objects that Flux gives up on before it sends any.
func (p *Pass) refusedObjects(u *engine.Unit) {
	for _, remark := range u.Result.Build.Remarks {
		switch remark.Kind {
		case engine.Duplicate:
			p.report(u, finding(p.fieldOf(u, remark, ""), "after substitution, two objects are both %s", remark.Object).
				hint("rename one of them, or give the variables in their names different values"))
		case engine.Undecryptable:
			lacksKeys := func(n engine.Need) bool {
				return !n.Found() && n.Field.HasPrefix(object.Path{"spec", "decryption"})
			}
			// In a closed world, the missing keys are the error.
			if !p.ClosedWorld || !slices.ContainsFunc(u.Result.Needs, lacksKeys) {
				p.report(u, finding(p.fieldOf(u, remark, ""), "%s cannot be decrypted: %s", remark.Object,
					remark.Detail).
					hint("%s", decryptionHint(remark.Detail)))
			}
		}
	}
}

// decryptionHint tells a document that no key would decrypt from one whose key Preflux lacks.
func decryptionHint(failure string) string {
	if sops.BlamesEdit(failure) {
		return "undo the edit or the patch, and make the change with sops edit, which encrypts it"
	}
	return "pass the decryption Secret with --supply, set SOPS_AGE_KEY_FILE, or leave out --decrypt"
}

func (p *Pass) instances(u *engine.Unit) {
	for _, o := range u.Result.Objects {
		if !flux.IsInstance(o) {
			continue
		}
		made := p.Run.Instance(engine.Placed{Object: o, Owner: u})
		for _, i := range made.Untested {
			const hint = "try the patch with kustomize build on the output of flux install --export"
			p.assume(u, assumption(result.AssumedOther, hint,
				"spec.kustomize.patches[%d] of %s fits Flux's own manifests, and changes no controller's arguments",
				i, o.ID()))
		}
		if made.Failure != "" {
			d := finding(p.tracer.Field(u, o, trace.Query{Path: made.FailedField}), "%s: %s", o.ID(), made.Failure)
			if o.Name == "flux" && o.Contains(`"patches":`) {
				d.hint("change the patch so that it fits Flux's own manifests, such as the controllers' Deployments " +
					"and the objects that spec.sync creates")
			}
			d.stops = ready.Ready
			p.report(u, d)
		}
	}
}
