package helm

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/preflux/preflux/object"
)

const hookAnnotation = "helm.sh/hook"

// collect turns the templates' output into the result's objects.
func (r *render) collect(outputs []output) error {
	documents, err := r.readOutputs(outputs)
	if err != nil {
		return err
	}
	var streams [2][]*document
	var all []*document
	separate := r.strategy() != helmv2.PostRenderStrategyCombined
	for _, d := range documents {
		switch {
		case separate && d.isHook() && d.events() == nil:
		case d.raw:
			all = append(all, d)
		case separate && d.isHook():
			streams[1] = append(streams[1], d)
		default:
			streams[0] = append(streams[0], d)
		}
	}
	for _, stream := range streams {
		if err := r.checkUnique(stream); err != nil {
			return err
		}
		if stream, err = r.postRender(stream); err != nil {
			return err
		}
		for _, d := range stream {
			if err := r.label(d); err != nil {
				return err
			}
		}
		all = append(all, stream...)
	}
	return r.install(all)
}

// checkUnique refuses what kustomize takes for the same object twice.
func (r *render) checkUnique(documents []*document) error {
	type identity struct {
		object.ID
		apiVersion string
	}
	seen := make(map[identity]*document, len(documents))
	for _, d := range documents {
		if d.fields == nil {
			continue
		}
		id := identity{d.id(), object.String(d.fields, "apiVersion")}
		if id.Namespace == "default" || r.clusterScoped(id.Group, id.Kind, nil) {
			id.Namespace = ""
		}
		if first := seen[id]; first != nil && id.Name != "" {
			failure := d.errorf("%s is also made by %s", d.id(), first.owner.name(first.file))
			failure.Hint = "rename or disable one of them; helm template accepts an object that occurs twice, but " +
				"Flux does not"
			return failure
		}
		seen[id] = d
	}
	return nil
}

// label does the work of the post-renderers that Flux always adds.
func (r *render) label(d *document) error {
	for _, name := range []string{"labels", "annotations"} {
		value, _ := object.Get(d.fields, "metadata", name)
		if _, isMap := value.(map[string]any); !isMap && value != nil {
			return d.errorf("metadata.%s of %s is not a map", name, d.id())
		}
	}
	if common := r.request.Release.Spec.CommonMetadata; common != nil {
		d.stamp("labels", common.Labels, false)
		d.stamp("annotations", common.Annotations, false)
	}
	d.stamp("labels", r.originLabels(), false)
	return nil
}

func (r *render) originLabels() map[string]string {
	group, release := helmv2.GroupVersion.Group, r.request.Release
	return map[string]string{group + "/name": release.Name, group + "/namespace": release.Namespace}
}

// stamp adds labels or annotations. Going through Kubernetes' accessors also
// turns the nulls among them into empty strings.
func (d *document) stamp(field string, entries map[string]string, byAccessor bool) {
	metadata := object.Map(d.fields, "metadata")
	if len(entries) == 0 || metadata == nil {
		return
	}
	all := object.Map(metadata, field)
	if all == nil {
		all = make(map[string]any, len(entries))
		metadata[field] = all
	}
	for key, value := range all {
		if byAccessor && value == nil {
			all[key] = ""
		}
	}
	for key, value := range entries {
		all[key] = value
	}
}

// install sorts documents into objects and hooks, and finishes them as Helm does.
func (r *render) install(documents []*document) error {
	release, options := r.request.Release, r.request.Release.GetInstall()
	namespace := release.GetReleaseNamespace()
	crds := slices.Clip(r.crds)
	for _, d := range documents {
		if d.isCRD() {
			crds = append(crds, d)
		}
	}
	sortForInstall(documents)
	for _, d := range documents {
		runs := slices.ContainsFunc(d.events(), func(event string) bool {
			return slices.Contains(r.action.hookEvents, event)
		})
		if d.isHook() && !runs {
			continue
		}
		if err := d.checkMetadata(); err != nil {
			return err
		}
		if id, metadata := d.id(), object.Map(d.fields, "metadata"); r.clusterScoped(id.Group, id.Kind, crds) {
			if id.Namespace != "" {
				delete(metadata, "namespace")
			}
		} else if id.Namespace == "" {
			metadata["namespace"] = namespace
			if r.result.Unplaced == nil {
				r.result.Unplaced = map[object.ID]bool{}
			}
			r.result.Unplaced[d.id()] = true
		}
		list := &r.result.Hooks
		if !d.isHook() {
			list = &r.result.Objects
			d.stamp("labels", map[string]string{"app.kubernetes.io/managed-by": "Helm"}, true)
			d.stamp("annotations", map[string]string{
				"meta.helm.sh/release-name": ReleaseName(release), "meta.helm.sh/release-namespace": namespace,
			}, true)
		}
		if err := r.emit(list, d); err != nil {
			return err
		}
	}
	if release.Spec.TargetNamespace == "" || !options.CreateNamespace {
		return nil
	}
	var err error
	r.result.Namespace, err = object.New(map[string]any{
		"apiVersion": "v1", "kind": "Namespace", "spec": map[string]any{}, "status": map[string]any{},
		"metadata": map[string]any{"name": namespace, "labels": map[string]any{"name": namespace}},
	})
	return err
}

// sortForInstall puts the kinds that Helm knows in its order, and then the rest by name.
func sortForInstall(documents []*document) {
	rank := make(map[string]int, len(releaseutil.InstallOrder))
	for i, kind := range releaseutil.InstallOrder {
		rank[kind] = i - len(releaseutil.InstallOrder)
	}
	slices.SortStableFunc(documents, func(a, b *document) int {
		kindA, kindB := object.String(a.fields, "kind"), object.String(b.fields, "kind")
		return cmp.Or(cmp.Compare(rank[kindA], rank[kindB]), strings.Compare(kindA, kindB))
	})
}

func (r *render) emit(list *[]*object.Object, d *document) error {
	o, err := d.schemas.New(d.fields)
	if err != nil {
		return d.errorf("%v", err)
	}
	*list = append(*list, o)
	if r.result.Templates == nil {
		r.result.Templates, r.result.PostRendered = map[object.ID]string{}, map[object.ID]bool{}
	}
	r.result.Templates[o.ID()] = d.owner.name(d.file)
	if d.postRendered {
		r.result.PostRendered[o.ID()] = true
	}
	return nil
}

func (d *document) isHook() bool {
	_, found := object.Get(d.fields, "metadata", "annotations", hookAnnotation)
	return found
}

// events returns when a hook runs, or nil if it names an event that Helm does not know.
func (d *document) events() (events []string) {
	for event := range strings.SplitSeq(object.String(d.fields, "metadata", "annotations", hookAnnotation), ",") {
		event = strings.ToLower(strings.TrimSpace(event))
		switch event {
		case "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade",
			"pre-rollback", "post-rollback", "test", "test-success":
			events = append(events, event)
		default:
			return nil
		}
	}
	return events
}

// checkMetadata refuses what Helm's client cannot decode.
func (d *document) checkMetadata() error {
	metadata := object.Map(d.fields, "metadata")
	switch {
	case object.String(d.fields, "apiVersion") == "":
		return d.errorf("%s has no apiVersion", d.id())
	case d.id().Kind == "":
		return d.errorf("%s has no kind", d.id().Name)
	case metadata["name"] == nil && metadata["generateName"] == nil:
		return d.errorf("a %s has no name", d.id().Kind)
	}
	paths := []object.Path{{"name"}, {"namespace"}}
	for _, field := range []string{"labels", "annotations"} {
		for _, key := range slices.Sorted(maps.Keys(object.Map(metadata, field))) {
			paths = append(paths, object.Path{field, key})
		}
	}
	for _, path := range paths {
		value, _ := object.Get(metadata, path...)
		if _, isText := value.(string); !isText && value != nil {
			failure := d.errorf("metadata.%s of %s is %s, but has to be a string", path, d.id(), typeOf(value))
			failure.Hint = "pipe it through quote in the template, or put quotes inside the value, as in " +
				strconv.Quote("'1'")
			return failure
		}
	}
	return nil
}

func typeOf(value any) string {
	switch value.(type) {
	case bool:
		return "a boolean"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	}
	return "a number"
}
