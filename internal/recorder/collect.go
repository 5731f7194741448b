package main

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (c *cluster) collect(objects map[ref]*fluxObject) (object, error) {
	releases, err := c.releases(objects)
	if err != nil {
		return nil, err
	}
	log, err := os.ReadFile(filepath.Join(c.work, "audit.log"))
	if err != nil {
		return nil, err
	}
	requests, err := requestsIn(log[c.auditStart:])
	return state{objects, releases}.recording(requests), err
}

// A state is what the cluster says about Flux.
type state struct {
	objects  map[ref]*fluxObject
	releases map[ref]*release
}

// bodies are the last that were sent of each object.
type bodies map[id]object

func (b bodies) ordered() []object {
	list := []object{}
	for _, id := range slices.SortedFunc(maps.Keys(b), compareIDs) {
		list = append(list, b[id])
	}
	return list
}

// traffic is what was sent for one unit. Accepted includes dry runs.
type traffic struct{ accepted, applied, rejected bodies }

func (t traffic) add(r request) {
	switch {
	case r.status.Code < 300:
		delete(t.rejected, r.id)
		t.accepted[r.id] = r.body
		if !r.dryRun {
			t.applied[r.id] = r.body
		}
	case r.status.Reason != "AlreadyExists" && r.status.Reason != "Timeout":
		t.rejected[r.id] = object{"code": r.status.Code, "error": r.status.Message, "object": r.body}
	}
}

// recording joins the state and the requests into the content of expected.json.
func (s state) recording(requests []request) object {
	sent, unattributed := map[ref]traffic{}, bodies{}
	for r := range s.objects {
		sent[r] = traffic{bodies{}, bodies{}, bodies{}}
	}
	for _, request := range requests {
		if owner, found := s.owner(request); !found {
			unattributed[request.id] = request.body
		} else if t, exists := sent[owner]; exists {
			t.add(request)
		}
	}
	kustomizations, helmReleases, sources := object{}, object{}, object{}
	for r, o := range s.objects {
		entry := o.verdict()
		switch name := r.namespace + "/" + r.name; r.kind {
		case kustomization:
			kustomizations[name] = entry
			describeKustomization(entry, o, sent[r])
		case helmRelease:
			helmReleases[name] = entry
			describeRelease(entry, o, sent[r], s.releases[r])
		default:
			sources[r.String()] = entry
			if o.Status.Artifact != nil {
				entry["revision"] = o.Status.Artifact.Revision
			}
		}
		if rejected := sent[r].rejected; len(rejected) > 0 && o.ready().Status != "True" {
			entry["rejected"] = rejected.ordered()
		}
	}
	result := object{"kustomizations": kustomizations, "helmReleases": helmReleases, "sources": sources}
	if len(unattributed) > 0 {
		result["unattributed"] = unattributed.ordered()
	}
	return result
}

// owner returns the unit that a request was made for.
func (s state) owner(sent request) (ref, bool) {
	kind := helmRelease
	prefix := strings.TrimSuffix(sent.controller, "-controller") + ".toolkit.fluxcd.io/"
	if sent.controller == "kustomize-controller" {
		kind = kustomization
	}
	if name := text(sent.body, "metadata", "labels", prefix+"name"); name != "" {
		return ref{kind, text(sent.body, "metadata", "labels", prefix+"namespace"), name}, true
	}
	// Helm may send hooks, and the namespace that it creates, without those labels.
	for _, r := range slices.SortedFunc(maps.Keys(s.objects), compareRefs) {
		spec, stored := s.objects[r].Spec, s.releases[r]
		if stored != nil && slices.Contains(stored.Hooks, hook{sent.id.kind, sent.id.name}) ||
			spec.Install.CreateNamespace && sent.id.kind == "Namespace" &&
				sent.id.name == cmp.Or(spec.TargetNamespace, r.namespace) {
			return r, true
		}
	}
	return ref{}, false
}

func describeKustomization(entry object, o *fluxObject, t traffic) {
	if o.ready().Status != "True" {
		entry["objects"] = t.applied.ordered()
		return
	}
	// An object that is already up to date is sent only as a dry run, with the same body.
	unsent, objects := map[string]bool{}, bodies{}
	for _, item := range o.Status.Inventory.Entries {
		unsent[item.ID] = true
	}
	for id, body := range t.accepted {
		if unsent[id.inInventory()] {
			objects[id] = body
			delete(unsent, id.inInventory())
		}
	}
	entry["objects"] = objects.ordered()
	if len(unsent) > 0 {
		entry["inventoryOnly"] = slices.Sorted(maps.Keys(unsent))
	}
}

func describeRelease(entry object, o *fluxObject, t traffic, stored *release) {
	groups := map[string]bodies{"objects": {}}
	for id, body := range t.applied {
		field := fieldFor(id.kind, body)
		if groups[field] == nil {
			groups[field] = bodies{}
		}
		groups[field][id] = body
	}
	for field, group := range groups {
		entry[field] = group.ordered()
	}
	if stored != nil {
		entry["release"] = object{
			"name": stored.Name, "namespace": stored.Namespace, "revision": stored.Version,
			"storageNamespace": o.Status.StorageNamespace,
			"chart":            stored.Chart.Metadata.Name, "chartVersion": stored.Chart.Metadata.Version,
			"values": stored.Config,
		}
	}
}

// fieldFor says where in a HelmRelease's entry an object belongs.
func fieldFor(kind string, body object) string {
	switch {
	case text(body, "metadata", "annotations", "helm.sh/hook") != "" && kind != "CustomResourceDefinition":
		return "hooks"
	case text(body, "metadata", "annotations", "meta.helm.sh/release-name") != "":
		return "objects"
	case kind == "CustomResourceDefinition":
		return "crds"
	case kind == "Namespace":
		return "createdNamespace"
	case kind == "HelmChart", kind == "OCIRepository":
		return "chartSource"
	}
	return "objects"
}
