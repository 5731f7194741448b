package check

import (
	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
)

func (c *checker) ciphertext(u *engine.Unit) {
	for _, remark := range u.Remarks {
		if remark.Kind != engine.Ciphertext && remark.Kind != engine.Undecrypted {
			continue
		}
		d := warning(diag.RuleSOPSCiphertext, c.fieldOf(u, remark, ""), "%s is applied as SOPS ciphertext, because %s has no decryption", remark.Object, u.ID)
		if remark.Kind == engine.Undecrypted {
			d = failure(d.Rule, d.Spot, "Flux refuses %s, which is encrypted with SOPS, because %s has no decryption", remark.Object, u.ID)
		}
		c.report(u, d.note(c.tracer.Unit(u, trace.At()).Pos, "the Kustomization is defined here").
			hint("add spec.decryption, with provider: sops and a secretRef to the keys"))
	}
}
