package main

import (
	"regexp"
	"strings"
)

// An object is a JSON object.
type object = map[string]any

const (
	kustomization = "Kustomization"
	helmRelease   = "HelmRelease"
)

// A resource is a kind whose verdicts are recorded.
type resource struct{ api, plural string }

const sourceAPI = "/apis/source.toolkit.fluxcd.io/v1"

var resources = map[string]resource{
	"GitRepository":  {sourceAPI, "gitrepositories"},
	"OCIRepository":  {sourceAPI, "ocirepositories"},
	"HelmRepository": {sourceAPI, "helmrepositories"},
	"HelmChart":      {sourceAPI, "helmcharts"},
	kustomization:    {"/apis/kustomize.toolkit.fluxcd.io/v1", "kustomizations"},
	helmRelease:      {"/apis/helm.toolkit.fluxcd.io/v2", "helmreleases"},
}

// A ref names one of Flux's objects.
type ref struct{ kind, namespace, name string }

func (r ref) String() string { return r.kind + "/" + r.namespace + "/" + r.name }

func (r ref) isUnit() bool { return r.kind == kustomization || r.kind == helmRelease }

// A fluxObject has the fields that the recorder reads of any kind.
type fluxObject struct {
	Kind     string
	Metadata struct {
		Namespace, Name string
		Generation      int64
	}
	Spec struct {
		Suspend               bool
		Type, TargetNamespace string
		Install               struct{ CreateNamespace bool }
	}
	Status struct {
		Conditions                               []condition
		LastHandledReconcileAt, StorageNamespace string
		Artifact                                 *struct{ Revision string }
		History                                  []struct{ Name string }
		Inventory                                struct{ Entries []struct{ ID string } }
	}
}

type condition struct {
	Type, Status, Reason, Message string
	ObservedGeneration            int64
}

func (o *fluxObject) ready() condition {
	for _, c := range o.Status.Conditions {
		if c.Type == "Ready" {
			return c
		}
	}
	return condition{Status: "Unknown"}
}

// idle reports whether no controller will act on the object.
func (o *fluxObject) idle() bool {
	return o.Spec.Suspend || o.Kind == "HelmRepository" && o.Spec.Type == "oci"
}

func (o *fluxObject) inProgress() bool {
	ready := o.ready()
	return !o.idle() && (ready.Status == "Unknown" || ready.ObservedGeneration != o.Metadata.Generation)
}

// scratchDir matches a controller's scratch directory, whose name is random.
var scratchDir = regexp.MustCompile(`/[^\s'"]*/(?:kustomization|helmchart|ocirepository|gitrepository)-[^\s/'":]*\d+`)

var elapsed = regexp.MustCompile(`after [\d.]+m?s`)

func (o *fluxObject) verdict() object {
	ready := o.ready()
	verdict := object{"ready": ready.Status == "True" || o.idle() && !o.Spec.Suspend}
	if o.Spec.Suspend {
		verdict["suspended"] = true
	}
	if ready.Status == "False" {
		verdict["reason"] = ready.Reason
		message := scratchDir.ReplaceAllString(ready.Message, "<source>")
		verdict["message"] = strings.TrimSpace(elapsed.ReplaceAllString(message, "after <time>"))
	}
	return verdict
}
