package check

import (
	"cmp"
	"slices"

	"github.com/preflux/preflux/internal/admission"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// chain returns the admission control of the cluster that a unit applies to.
func (p *Pass) chain(u *engine.Unit) *admission.Chain {
	return p.chains.Get(u.Target, func() *admission.Chain {
		return admission.New(p.Server(), func(group, kind string) (objects []*object.Object) {
			for _, placed := range p.List(u.Target, group, kind) {
				objects = append(objects, placed.Object)
			}
			if u.Target != "" {
				return objects
			}
			for _, role := range flux.Roles(p.Units[0].ID.Namespace) {
				if role.Is(group, kind) {
					objects = append(objects, role)
				}
			}
			return objects
		})
	})
}

// account returns the service account with which a unit applies its objects.
// impersonated is false if that is its controller's own.
func (p *Pass) account(u *engine.Unit) (_ admission.Account, impersonated bool) {
	controller, _ := p.Settings().ControllerOf(u.Manifest)
	name := cmp.Or(u.Account, controller.DefaultAccount)
	// A root that the repository does not define is set up by whatever installs Flux.
	if name == "" || u.Root && u.Parent == nil {
		return admission.Account{
			Namespace: controller.Namespace, Name: cmp.Or(flux.Program(u.Manifest), "flux-operator"),
		}, false
	}
	return admission.Account{Namespace: u.ID.Namespace, Name: name}, true
}

// request returns what a unit asks of the API server for one of its objects.
func (p *Pass) request(u *engine.Unit, index int) admission.Request {
	account, _ := p.account(u)
	request := admission.Request{
		Object: u.Result.Objects[index], CRD: p.serving(u).objects[index].crd.Object, User: account,
	}
	if p.Merge != nil && request.Object.Role != object.Hook {
		request.Old = p.Merge.Stored(u, request.Object).Object
	}
	return request
}

// admissionInputs sums up all that admission's answers to a unit depend on, beside its
// rendering. It is empty if there is nothing that could object.
func (p *Pass) admissionInputs(u *engine.Unit) string {
	var namespaces []string
	for _, o := range u.Result.Objects {
		namespaces = append(namespaces, o.Namespace)
	}
	slices.Sort(namespaces)
	inputs := p.chain(u).Inputs(slices.Compact(namespaces))
	if len(inputs) == 0 {
		return ""
	}
	account, _ := p.account(u)
	parts := []string{p.KubeVersion, account.String()}
	for _, input := range inputs {
		digest := input.Digest()
		parts = append(parts, string(digest[:]))
	}
	for i, served := range p.serving(u).objects {
		parts = append(parts, served.crd.Identity())
		if p.Merge != nil {
			parts = append(parts, p.Merge.Stored(u, u.Result.Objects[i]).Identity())
		}
	}
	return cache.KeyOf(parts...).Part()
}
