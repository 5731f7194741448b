package helm

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
)

// An action has the settings of the install or upgrade that a request is for.
type action struct {
	isUpgrade bool
	// hookEvents are those whose hooks run.
	hookEvents []string
	// skipsSchema and skipsCRDs leave out the values schema and crds/.
	skipsSchema, skipsCRDs bool
	replacesCRDs           bool
}

func (r Request) action() action {
	install, upgrade := r.Release.GetInstall(), r.Release.GetUpgrade()
	a := action{
		skipsSchema:  install.DisableSchemaValidation,
		skipsCRDs:    install.CRDs == helmv2.Skip,
		replacesCRDs: install.CRDs == helmv2.CreateReplace,
	}
	if r.Revision <= 1 {
		if !install.DisableHooks {
			a.hookEvents = []string{"pre-install", "post-install"}
		}
		return a
	}
	a.isUpgrade = true
	a.skipsSchema = upgrade.DisableSchemaValidation
	// The CRDs that the install has made are still the release's.
	a.skipsCRDs = a.skipsCRDs && upgrade.CRDs == helmv2.Skip
	a.replacesCRDs = upgrade.CRDs == helmv2.CreateReplace
	if !upgrade.DisableHooks {
		a.hookEvents = []string{"pre-upgrade", "post-upgrade"}
	}
	return a
}
