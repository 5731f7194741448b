package check

import (
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var sopsCiphertextRule = &Rule{
	Name:     "sops-ciphertext",
	Severity: result.Warning,
	Summary:  "An object is encrypted with SOPS, but its Kustomization does not decrypt",
	Doc: "A Kustomization without `spec.decryption` applies an object that is encrypted with SOPS. Flux\n" +
		"refuses a Secret with encrypted `data`, but applies encrypted `stringData` as ciphertext.",
	Run: func(p *Pass) { p.eachUnit(p.ciphertext) },
}

func (p *Pass) ciphertext(u *engine.Unit) {
	for _, remark := range u.Result.Build.Remarks {
		if remark.Kind != engine.Ciphertext && remark.Kind != engine.Undecrypted {
			continue
		}
		d := finding(p.fieldOf(u, remark, ""), "%s is applied as SOPS ciphertext, because %s has no decryption",
			remark.Object, u.ID)
		if remark.Kind == engine.Undecrypted {
			d = failure(d.Spot, "Flux refuses %s, which is encrypted with SOPS, because %s has no decryption",
				remark.Object, u.ID)
		}
		p.report(u, d.note(p.tracer.Unit(u, trace.At()).Pos, "the Kustomization is defined here").
			hint("add spec.decryption to the Kustomization, with provider: sops and a secretRef that names the "+
				"Secret with the keys"))
	}
}

// isUndecrypted reports whether Flux refuses an object itself, so that the API server never sees it.
func isUndecrypted(u *engine.Unit, o *object.Object) bool {
	return o.Is("", "Secret") && slices.ContainsFunc(u.Result.Build.Remarks, func(r engine.Remark) bool {
		return r.Kind == engine.Undecrypted && r.Object == o.ID()
	})
}
