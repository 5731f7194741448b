package main

import (
	"bytes"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/preflux/preflux/internal/testserver"
)

// merge installs the earlier revision of a checkout, moves the branch on, and records what that does.
func (c *cluster) merge(checkout string) (object, error) {
	// These make deletions cascade and finish, as they do in a real cluster.
	err := c.start("conda/bin/kube-controller-manager", "--kubeconfig="+recorder+".kubeconfig", "--leader-elect=false",
		"--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--controllers=namespace,garbagecollector,pvc-protection,pv-protection,clusterrole-aggregation")
	if err != nil {
		return nil, err
	}
	const branch, head = "refs/heads/main", "refs/merge/head"
	err = errors.Join(c.moveRef(checkout, head, branch), c.moveRef(checkout, branch, testserver.CaseBase))
	if err != nil {
		return nil, err
	}
	installed, err := c.install()
	if err != nil {
		return nil, err
	}
	before, err := c.managedObjects()
	if err != nil {
		return nil, err
	}
	log, err := os.ReadFile(filepath.Join(c.work, "audit.log"))
	if err != nil {
		return nil, err
	}
	c.auditStart = bytes.LastIndexByte(log, '\n') + 1

	if err := c.moveRef(checkout, branch, head); err != nil {
		return nil, err
	}
	result, err := c.followBranch()
	if err != nil {
		return nil, err
	}
	after, err := c.managedObjects()
	result["before"], result["effects"] = readiness(installed), effects(before, after)
	return result, err
}

func (c *cluster) moveRef(checkout, name, to string) error {
	_, err := output(c.ctx, checkout, "git", "update-ref", name, to)
	return err
}

// followBranch has Flux fetch the new revision, and returns the recording once all deletions have finished.
func (c *cluster) followBranch() (object, error) {
	objects, err := c.fluxObjects()
	if err != nil {
		return nil, err
	}
	for r, o := range objects {
		if r.kind == "GitRepository" && !o.idle() {
			err = errors.Join(err, c.reconcile(r, "merge"))
		}
	}
	if err != nil {
		return nil, err
	}
	if _, err := c.converge("merged"); err != nil {
		return nil, err
	}
	err = c.wait(func() error {
		var namespaces struct{ Items []object }
		if err := c.get("/api/v1/namespaces", &namespaces); err != nil {
			return err
		}
		if slices.ContainsFunc(namespaces.Items, isTerminating) {
			return errors.New("waiting for namespaces to go")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.converge("settled")
}

// readiness returns whether each unit of a recording is ready.
func readiness(recording object) object {
	sections := object{}
	for _, section := range []string{"kustomizations", "helmReleases"} {
		var units map[string]struct{ Ready bool }
		_ = decode(encode(recording[section]), &units) // It has just been encoded.
		ready := object{}
		for name, unit := range units {
			ready[name] = unit.Ready
		}
		sections[section] = ready
	}
	return sections
}

// managedObjects returns every object that a unit has labelled as its own, by KIND/NAMESPACE/NAME.
func (c *cluster) managedObjects() (map[string]object, error) {
	var discovery struct {
		Groups []struct{ PreferredVersion struct{ GroupVersion string } }
	}
	if err := c.get("/apis", &discovery); err != nil {
		return nil, err
	}
	apis := []string{"/api/v1"}
	for _, group := range discovery.Groups {
		apis = append(apis, "/apis/"+group.PreferredVersion.GroupVersion)
	}
	found := map[string]object{}
	for _, api := range apis {
		var served struct {
			Resources []struct {
				Name, Kind string
				Verbs      []string
			}
		}
		c.getIfThere(api, &served)
		for _, resource := range served.Resources {
			if resource.Name != "events" && slices.Contains(resource.Verbs, "list") {
				c.addLabelled(found, api+"/"+resource.Name, resource.Kind)
			}
		}
	}
	return found, nil
}

func (c *cluster) addLabelled(found map[string]object, path, kind string) {
	for _, controller := range []string{"kustomize", "helm"} {
		var list struct{ Items []object }
		c.getIfThere(path+"?labelSelector="+controller+".toolkit.fluxcd.io/name", &list)
		for _, o := range list.Items {
			namespace, _ := metadataOf(o)["namespace"].(string)
			name, _ := metadataOf(o)["name"].(string)
			found[kind+"/"+namespace+"/"+name] = o
		}
	}
}

// getIfThere leaves into alone for an API that has just been deleted.
func (c *cluster) getIfThere(path string, into any) {
	if body, err := c.request(http.MethodGet, path, nil); err == nil {
		_ = decode(body, into) // The server answers in JSON.
	}
}

func metadataOf(o object) object {
	metadata, _ := o["metadata"].(object)
	return metadata
}

func isTerminating(o object) bool { return metadataOf(o)["deletionTimestamp"] != nil }

// effects returns what became of each object that was not left as it was.
func effects(before, after map[string]object) object {
	all := object{}
	for name := range after {
		if before[name] == nil {
			all[name] = "create"
		}
	}
	for name, old := range before {
		switch now := after[name]; {
		case now == nil || isTerminating(now):
			all[name] = "delete"
		case metadataOf(old)["uid"] != metadataOf(now)["uid"]:
			all[name] = "replace"
		case !reflect.DeepEqual(contentOf(old), contentOf(now)):
			all[name] = "update"
		}
	}
	return all
}

// contentOf leaves out what changes without a merge.
func contentOf(o object) object {
	annotations := object{}
	if written, isSet := metadataOf(o)["annotations"].(object); isSet {
		maps.Copy(annotations, written)
	}
	delete(annotations, "reconcile.fluxcd.io/requestedAt")
	content := maps.Clone(o)
	delete(content, "status")
	content["metadata"] = object{"labels": metadataOf(o)["labels"], "annotations": annotations}
	return content
}
