package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"
)

// converge stands in for Flux's intervals: it has everything reconciled until a
// whole round changes nothing, and returns the recording. Each call needs its own name.
func (c *cluster) converge(name string) (object, error) {
	const rounds = 10
	var previous object
	for round := range rounds {
		objects, err := c.settle()
		if err != nil {
			return nil, err
		}
		result, err := c.collect(objects)
		if err != nil || reflect.DeepEqual(result, previous) {
			return result, err
		}
		previous = result
		for _, r := range slices.SortedFunc(maps.Keys(objects), compareRefs) {
			if o := objects[r]; !o.idle() && (r.isUnit() || o.ready().Status != "True") {
				if err := c.reconcile(r, fmt.Sprint(name, "-", round)); err != nil {
					return nil, err
				}
			}
		}
	}
	return nil, fmt.Errorf("still changing after %d rounds of reconciliation", rounds)
}

// compareRefs puts sources before what reads them.
func compareRefs(a, b ref) int {
	rank := func(r ref) int { return slices.Index([]string{"HelmChart", kustomization, helmRelease}, r.kind) }
	if rank(a) != rank(b) {
		return rank(a) - rank(b)
	}
	return strings.Compare(a.String(), b.String())
}

func (c *cluster) fluxObjects() (map[ref]*fluxObject, error) {
	objects := map[ref]*fluxObject{}
	for kind, resource := range resources {
		var list struct{ Items []*fluxObject }
		if err := c.get(resource.api+"/"+resource.plural, &list); err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			objects[ref{kind, o.Metadata.Namespace, o.Metadata.Name}] = o
		}
	}
	return objects, nil
}

// settle waits until every object has a verdict, and none has changed for a moment.
func (c *cluster) settle() (objects map[ref]*fluxObject, err error) {
	var last map[ref]object
	var since time.Time
	err = c.wait(func() (err error) {
		if objects, err = c.fluxObjects(); err != nil {
			return err
		}
		var busy []ref
		verdicts := map[ref]object{}
		for r, o := range objects {
			verdicts[r] = o.verdict()
			if o.inProgress() {
				busy = append(busy, r)
			}
		}
		if len(busy) > 0 || !reflect.DeepEqual(verdicts, last) {
			last, since = verdicts, time.Now()
		}
		if time.Since(since) < 800*time.Millisecond {
			return fmt.Errorf("waiting for a steady verdict on %v", busy)
		}
		return nil
	})
	return objects, err
}

// reconcile does what "flux reconcile" does.
func (c *cluster) reconcile(r ref, token string) error {
	path := fmt.Sprintf("%s/namespaces/%s/%s/%s", resources[r.kind].api, r.namespace, resources[r.kind].plural, r.name)
	method := http.MethodPatch
	patch := encode(object{"metadata": object{"annotations": object{"reconcile.fluxcd.io/requestedAt": token}}})
	return c.wait(func() error {
		var o fluxObject
		body, err := c.request(method, path, patch)
		if errors.Is(err, errNotFound) { // It has been pruned.
			return nil
		}
		if err == nil {
			method, patch = http.MethodGet, nil
			err = decode(body, &o)
		}
		if err == nil && !o.idle() && (o.Status.LastHandledReconcileAt != token || o.inProgress()) {
			err = fmt.Errorf("waiting for %s to reconcile", r)
		}
		return err
	})
}
