// Package flux states what Flux's own objects, annotations and flags mean.
//
// [Define] reads a Kustomization, HelmRelease or ResourceSet, and [NewSettings] the
// flags of the controllers. The package renders nothing and holds no state.
package flux

import "github.com/preflux/preflux/object"

// Flux's API groups.
const (
	KustomizeGroup = "kustomize.toolkit.fluxcd.io"
	HelmGroup      = "helm.toolkit.fluxcd.io"
	SourceGroup    = "source.toolkit.fluxcd.io"
	GeneratorGroup = "source.extensions.fluxcd.io"
	OperatorGroup  = "fluxcd.controlplane.io"
)

// The kinds of unit.
const (
	Kustomization = "Kustomization"
	HelmRelease   = "HelmRelease"
	ResourceSet   = "ResourceSet"
)

// BootstrapName is what flux bootstrap calls the namespace, the root Kustomization
// and its source.
const BootstrapName = "flux-system"

// SourceKinds returns the kinds in [SourceGroup].
func SourceKinds() []string {
	return []string{"Bucket", "ExternalArtifact", "GitRepository", "HelmChart", "HelmRepository", "OCIRepository"}
}

// IsUnit reports whether an object defines a unit, in any API version.
func IsUnit(o *object.Object) bool {
	return o.Is(KustomizeGroup, Kustomization) || o.Is(HelmGroup, HelmRelease) || o.Is(OperatorGroup, ResourceSet)
}

// InstanceChart is the name of the chart that Flux Operator offers for installing a FluxInstance.
const InstanceChart = "flux-instance"

// IsInstance reports whether an object is Flux Operator's FluxInstance.
func IsInstance(o *object.Object) bool { return o.Is(OperatorGroup, "FluxInstance") }
