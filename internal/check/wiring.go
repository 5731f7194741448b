package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// A wiring is what one object refers to, and what it offers to others. Its fields,
// and those of the types below, are exported for the cache.
type wiring struct {
	References []reference
	// Parts are its keys, ports or listeners. IsOpen says that it may get more.
	Parts  []string
	IsOpen bool
	// Selector and NamedPorts are what a Service asks of Pods.
	Selector   map[string]string
	NamedPorts []mention
	Pod        *pod
}

// A mention is a text, and the field that has it.
type mention struct {
	Text  string
	Field object.Path
}

// A reference is a field that names an object, and the parts of that which are used.
type reference struct {
	To    object.ID
	Field object.Path
	Parts []mention
	// IsVital says that a Pod does not start without it.
	IsVital bool
	// TakesNamespace says that the field beside it may state the target's namespace.
	TakesNamespace bool
}

func (ref reference) isSubject() bool { return ref.Field[0] == "subjects" }

// A pod is what a workload says of its Pods.
type pod struct {
	Labels    map[string]string
	PortNames []string
	// Claims are the names of a StatefulSet's volumeClaimTemplates.
	Claims []string
	// IsStarted says that the workload is not ready until a Pod has started.
	IsStarted bool
	// IsInjected says that a webhook is asked to add containers, with their ports.
	IsInjected bool
}

// wirings returns the wiring of those of a unit's objects that have any.
func (p *Pass) wirings(u *engine.Unit) map[object.ID]wiring {
	return p.wired.Get(u, func() map[object.ID]wiring {
		read := func() (map[object.ID]wiring, error) {
			all := map[object.ID]wiring{}
			for _, o := range u.Result.Objects {
				if isBulky(o) || referencesOf(kindOf(o.ID())) != nil {
					all[o.ID()] = wiringOf(o, o.Fields())
				}
			}
			return all, nil
		}
		var all map[object.ID]wiring
		if slices.ContainsFunc(u.Result.Objects, isBulky) {
			all, _ = engine.Remember(p.Run, u, "wiring", read)
		} else {
			all, _ = read()
		}
		return all
	})
}

// wiring returns that of any object in the cluster.
func (p *Pass) wiring(placed engine.Placed) wiring {
	if placed.Owner != nil {
		if found, isKnown := p.wirings(placed.Owner)[placed.ID()]; isKnown {
			return found
		}
	}
	return wiringOf(placed.Object, placed.Outline())
}

// shownWiring is like wiring, for what a finding about another object may quote.
func (p *Pass) shownWiring(placed engine.Placed) wiring {
	return wiringOf(placed.Object, p.ShadowOf(placed.Owner, placed.Object).Hide(placed.Outline()).Fields)
}

func kindOf(id object.ID) groupKind { return groupKind{id.Group, id.Kind} }

// isBulky reports whether an object has Pods, keys or ports. The other kinds that have a wiring are small,
// and not worth a read of the cache.
func isBulky(o *object.Object) bool {
	kind := kindOf(o.ID())
	_, hasPod := podIn(kind)
	return hasPod || partName(kind) != ""
}

func wiringOf(o *object.Object, fields map[string]any) wiring {
	var w wiring
	kind := kindOf(o.ID())
	w.refer(o, fields, nil, referencesOf(kind)) // This comes first, so that none of them counts as a Pod's.
	if at, hasPod := podIn(kind); hasPod {
		w.readPod(o, fields, at)
	}
	switch partName(kind) {
	case "key":
		w.readKeys(fields)
	case "port":
		w.readService(fields)
	case "listener":
		w.Parts = textsOf(mentions(fields, nil, "spec.listeners.*.name"))
		_, w.IsOpen = object.Get(fields, "spec", "allowedListeners")
	}
	w.IsOpen = w.IsOpen || slices.ContainsFunc(w.Parts, o.Placeholders.In)
	return w
}

// refer adds the references that some rows of the table find below a field.
func (w *wiring) refer(o *object.Object, fields map[string]any, below object.Path, rows []referenceField) {
	start, _ := object.Get(fields, below...)
	for _, row := range rows {
		if row.isIssued && (o.Contains(`"cert-manager.io/`) || o.Contains(`"kubernetes.io/tls-acme"`)) {
			continue
		}
		for _, at := range object.Match(start, row.at) {
			holder := object.Map(start, at...)
			to := row.target(holder, o.Namespace)
			mayBeOptional := holder["optional"] != nil && holder["optional"] != false
			isObject := to.Name != "" && to.Kind != "User" && to.Kind != "Group"
			if !isObject || mayBeOptional || o.Placeholders.In(to.String()) {
				continue
			}
			at = below.Child(at...)
			parts := slices.DeleteFunc(mentions(fields, at, row.parts...), func(part mention) bool {
				return o.Placeholders.In(part.Text)
			})
			w.References = append(w.References, reference{
				To: to, Field: at.Child(row.name), Parts: parts, IsVital: w.Pod != nil && !row.isSoft,
				TakesNamespace: row.takesNamespace,
			})
		}
	}
}

// target returns the object that a map names.
func (row referenceField) target(holder map[string]any, namespace string) object.ID {
	id := object.ID{Group: row.group, Kind: row.kind, Namespace: namespace, Name: object.String(holder, row.name)}
	if row.isTyped {
		id.Kind = cmp.Or(object.String(holder, "kind"), id.Kind)
		if group, isStated := holder["group"].(string); isStated && (group != "" || row.group != certManagerGroup) {
			id.Group = group // To cert-manager, an empty group is its own.
		}
		if version := object.String(holder, "apiVersion"); version != "" {
			id.Group = object.GroupOf(version)
		}
	}
	if row.takesNamespace {
		id.Namespace = cmp.Or(object.String(holder, "namespace"), id.Namespace)
	}
	if slices.Contains(unscopedTargets, id.Kind) {
		id.Namespace = ""
	}
	return id
}

func (w *wiring) readPod(o *object.Object, fields map[string]any, at object.Path) {
	specAt := at.Child("spec")
	spec := object.Map(fields, specAt...)
	w.Pod = &pod{
		Labels:    textMap(object.Map(fields, at.Child("metadata", "labels")...)),
		Claims:    textsOf(mentions(fields, nil, "spec.volumeClaimTemplates.*.metadata.name")),
		IsStarted: startsPod(o, fields, spec),
		IsInjected: hasMetadataWith(object.Map(fields, at...), "inject", "sidecar", "dapr.io/enabled") ||
			object.String(spec, "containers", "0", "image") == "auto",
	}
	for _, list := range []string{"initContainers", "containers"} {
		for i := range object.List(spec, list) {
			here := specAt.Child(list).Index(i)
			w.refer(o, fields, here, containerReferences)
			w.Pod.PortNames = append(w.Pod.PortNames, textsOf(mentions(fields, here, "ports.*.name"))...)
		}
	}
	mounted := mountedVolumes(spec)
	for i, volume := range object.List(spec, "volumes") {
		// The kubelet passes over a volume that nothing mounts, but the scheduler wants every claim.
		name := object.String(volume, "name")
		isNeeded := slices.Contains(mounted, name) || object.Map(volume, "persistentVolumeClaim") != nil
		// A StatefulSet's claim takes the place of a volume with its name.
		if isNeeded && !slices.Contains(w.Pod.Claims, name) {
			w.refer(o, fields, specAt.Child("volumes").Index(i), volumeReferences)
		}
	}
	w.refer(o, fields, specAt, podReferences)
}

func mountedVolumes(podSpec map[string]any) []string {
	return textsOf(mentions(podSpec, nil, "containers.*.volumeMounts.*.name", "containers.*.volumeDevices.*.name",
		"initContainers.*.volumeMounts.*.name", "initContainers.*.volumeDevices.*.name"))
}

func startsPod(o *object.Object, fields, podSpec map[string]any) bool {
	replicas, _ := object.Get(fields, "spec", "replicas")
	mayFitNoNode := o.Kind == "DaemonSet" && (podSpec["nodeSelector"] != nil || podSpec["affinity"] != nil)
	mayBeNone := replicas == int64(0) || o.Placeholders.Inside(replicas)
	isIdle := mayBeNone || object.Bool(fields, "spec", "suspend") || object.Bool(fields, "spec", "paused")
	isManual := object.String(fields, "spec", "updateStrategy", "type") == "OnDelete" // It counts as ready at once.
	return o.Kind != "CronJob" && !mayFitNoNode && !isIdle && !isManual
}

// fillerWords are in the labels and annotations that ask a controller to add keys.
var fillerWords = []string{
	"inject", "generat", "replicate-from", "reflects", "service-account.name", "/ssa", "/copyFrom",
}

func (w *wiring) readKeys(fields map[string]any) {
	for _, section := range []string{"data", "stringData", "binaryData"} {
		w.Parts = slices.AppendSeq(w.Parts, maps.Keys(object.Map(fields, section)))
	}
	slices.Sort(w.Parts)
	// One without keys is there for a controller to fill.
	w.IsOpen = len(w.Parts) == 0 || hasMetadataWith(fields, fillerWords...)
}

// hasMetadataWith reports whether the key of a label or annotation holds one of some words.
func hasMetadataWith(fields map[string]any, words ...string) bool {
	for _, section := range []string{"labels", "annotations"} {
		for key := range object.Map(fields, "metadata", section) {
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(key, word) }) {
				return true
			}
		}
	}
	return false
}

func (w *wiring) readService(fields map[string]any) {
	w.Parts = textsOf(mentions(fields, nil, "spec.ports.*.port", "spec.ports.*.name"))
	if object.String(fields, "spec", "type") == "ExternalName" {
		w.IsOpen = true
		return
	}
	w.Selector = textMap(object.Map(fields, "spec", "selector"))
	w.NamedPorts = slices.DeleteFunc(mentions(fields, nil, "spec.ports.*.targetPort"), func(port mention) bool {
		return strings.Trim(port.Text, "0123456789") == ""
	})
}

// mentions returns the texts and whole numbers that some patterns find below a field.
func mentions(fields map[string]any, below object.Path, patterns ...string) []mention {
	var all []mention
	start, _ := object.Get(fields, below...)
	for _, pattern := range patterns {
		for _, at := range object.Match(start, pattern) {
			switch value, _ := object.Get(start, at...); value.(type) {
			case string, int64:
				if value != "" {
					all = append(all, mention{fmt.Sprint(value), below.Child(at...)})
				}
			}
		}
	}
	return all
}

func textsOf(all []mention) []string {
	texts := make([]string, len(all))
	for i, one := range all {
		texts[i] = one.Text
	}
	return texts
}

func textMap(fields map[string]any) map[string]string {
	texts := make(map[string]string, len(fields))
	for key, value := range fields {
		texts[key] = object.String(value)
	}
	return texts
}
