package flux

import (
	"cmp"
	jsonv2 "encoding/json/v2"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/object"
)

// A Definition is a unit's own object, decoded.
type Definition struct {
	Manifest *object.Object
	// At most one is set; neither for a ResourceSet.
	Kustomization *kustomizev1.Kustomization
	Release       *helmv2.HelmRelease

	Labels    map[string]string
	Suspended bool
	// Account is the service account that it names for applying its objects, or "".
	Account   string
	DependsOn []Dependency
	// Target is empty, or names the other cluster that kubeConfig points to.
	Target string
}

// A Dependency is an entry of dependsOn.
type Dependency struct {
	ID        object.ID
	ReadyExpr string
	// Exists says that it is enough for the object to exist.
	Exists bool
}

// Define reads the manifest of a unit.
func Define(manifest *object.Object) *Definition {
	d := &Definition{Manifest: manifest}
	switch manifest.Kind {
	case Kustomization:
		d.defineKustomization()
	case HelmRelease:
		d.defineRelease()
	default:
		d.defineResourceSet(manifest.Fields())
	}
	return d
}

func (d *Definition) defineKustomization() {
	d.Kustomization = Decode[kustomizev1.Kustomization](d.Manifest)
	spec := d.Kustomization.Spec
	d.Labels = d.Kustomization.Labels
	d.Account = spec.ServiceAccountName
	d.Suspended = spec.Suspend
	d.Target = target(d.Manifest, spec.KubeConfig)
	for _, dependency := range spec.DependsOn {
		d.dependOn(dependency.Namespace, dependency.Name, dependency.ReadyExpr)
	}
}

func (d *Definition) defineRelease() {
	d.Release = Decode[helmv2.HelmRelease](d.Manifest)
	spec := d.Release.Spec
	d.Labels = d.Release.Labels
	d.Account = spec.ServiceAccountName
	d.Suspended = spec.Suspend
	d.Target = target(d.Manifest, spec.KubeConfig)
	for _, dependency := range spec.DependsOn {
		d.dependOn(dependency.Namespace, dependency.Name, dependency.ReadyExpr)
	}
}

// dependOn adds a dependency on another unit of the same kind.
func (d *Definition) dependOn(namespace, name, readyExpr string) {
	id := d.Manifest.ID()
	id.Namespace, id.Name = cmp.Or(namespace, id.Namespace), name
	d.DependsOn = append(d.DependsOn, Dependency{ID: id, ReadyExpr: readyExpr})
}

// SourceID returns the source of a Kustomization.
func (d *Definition) SourceID() object.ID {
	ref := d.Kustomization.Spec.SourceRef
	return object.ID{
		Group: SourceGroup, Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, d.Manifest.Namespace), Name: ref.Name,
	}
}

func (d *Definition) defineResourceSet(fields map[string]any) {
	d.Account = object.String(fields, "spec", "serviceAccountName")
	d.Labels = map[string]string{}
	for key, value := range object.Map(fields, "metadata", "labels") {
		d.Labels[key] = fmt.Sprint(value)
	}
	d.Suspended = object.String(fields, "metadata", "annotations", OperatorGroup+"/reconcile") == "disabled"
	for _, item := range object.List(fields, "spec", "dependsOn") {
		d.DependsOn = append(d.DependsOn, Dependency{
			ID: object.ID{
				Group: object.GroupOf(object.String(item, "apiVersion")), Kind: object.String(item, "kind"),
				Namespace: object.String(item, "namespace"), Name: object.String(item, "name"),
			},
			// Its readyExpr reads a live status, which only a cluster has.
			Exists: !object.Bool(item, "ready"),
		})
	}
}

func target(manifest *object.Object, config *meta.KubeConfigReference) string {
	switch {
	case config == nil:
		return ""
	case config.SecretRef != nil:
		return manifest.Namespace + "/" + config.SecretRef.Name
	case config.ConfigMapRef != nil:
		return manifest.Namespace + "/" + config.ConfigMapRef.Name
	}
	return ""
}

// Decode reads as much of a Flux object as fits its type. The API server
// refuses one that does not fit, and check says so; the engine goes on, so that
// one run shows every problem.
func Decode[T any](manifest *object.Object) *T {
	typed := new(T)
	// Where this succeeds it gives what Kubernetes' decoder does, in half the time.
	if jsonv2.Unmarshal(manifest.JSON(), typed) == nil {
		return typed
	}
	fields := manifest.Fields()
	variables := object.Map(fields, "spec", "postBuild", "substitute")
	for name, value := range variables {
		if _, isString := value.(string); !isString && value != nil {
			text, _ := object.EncodeJSON(value)
			variables[name] = string(text)
		}
	}
	typed = new(T)
	for _, section := range []string{"metadata", "spec"} {
		for key, value := range object.Map(fields, section) {
			part, _ := object.EncodeJSON(map[string]any{section: map[string]any{key: value}})
			_ = kjson.Unmarshal(part, typed)
		}
	}
	return typed
}
