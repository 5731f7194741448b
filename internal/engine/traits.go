package engine

import (
	"regexp"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/helm"
)

// scope decides how much of a release is rendered, and reports whether any is.
func (r *releaseRun) scope(wanted demand) (proceed bool, err error) {
	outcome := r.outcome
	// Only rendering shows which files a chart in a checkout is made of.
	if !r.chart.unpacked {
		outcome.traits = r.traitsOf(r.chart)
		if r.mayEmitFlux() {
			wanted = max(wanted, forObjects)
		}
		if wanted == forCRDs && (outcome.traits.TemplatedCRDs || mentions(r.definition, outcome.Values, crdKind)) {
			wanted = forObjects
		}
		if outcome.Aside, r.request.CRDsOnly = wanted < forObjects, wanted == forCRDs; wanted == unwanted {
			return false, nil
		}
		if r.phase == charts && outcome.traits.AsksAPIs && !outcome.traits.DefinesCRDs {
			return false, errWaiting
		}
	}
	return true, nil
}

var fluxVersion = regexp.MustCompile(`fluxcd\.(controlplane\.)?io/v\d`)

// mayEmitFlux reports whether a release may make units or sources, which no
// focus can do without.
func (r *releaseRun) mayEmitFlux() bool {
	return r.outcome.traits.MayEmitFlux || fluxVersion.Match(r.outcome.Values.text)
}

// traitsOf takes a chart that does not load to be capable of anything, so that
// it is rendered and its failure is seen.
func (e *Engine) traitsOf(chart *locatedChart) helm.Traits {
	return e.traits.Get(chart.Digest+subject(chart.ValuesFiles...), func() helm.Traits {
		key := cache.KeyOf("traits", chart.Digest, subject(chart.ValuesFiles...))
		traits, found := cache.Load[helm.Traits](e.Cache, cache.Renders, key)
		if found {
			return traits
		}
		var err error
		if e.Busy(func() { traits, err = e.helm.Traits(chart.Chart) }); err != nil {
			return helm.Traits{DefinesCRDs: true, MayEmitFlux: true}
		}
		cache.Store(e.Cache, cache.Renders, key, traits)
		return traits
	})
}
