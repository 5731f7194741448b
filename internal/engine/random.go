package engine

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"sync"

	"github.com/preflux/preflux/object"
)

// A chart's random and certificate functions give fixed results, which anybody
// can work out. So a value of a Secret that was made with them is only a
// placeholder for the one that the cluster will have.

// rerolled returns a function that renders with another seed, and gives the counterpart of
// each object that then differs. It returns nil if none can. seen is what the chart has
// looked up.
func (r *releaseRun) rerolled(
	rendering *Rendering, seen map[Placed]*object.Object,
) func() map[*object.Object]*object.Object {
	if rendering.Release.Chart == nil || !rendering.Release.Chart.Random {
		return nil
	}
	return sync.OnceValue(func() map[*object.Object]*object.Object {
		request := r.request
		request.Seed = "another"
		other := r.variant(request, func(placed Placed) *object.Object { return seen[placed] })
		pairs := pairObjects(rendering.Objects, other.Objects)
		maps.DeleteFunc(pairs, (*object.Object).SameAs)
		return pairs
	})
}

// Rerolled returns one of a release's objects as another render would make it. That is the
// object itself, unless a random value or the time has gone into it.
func (o *Result) Rerolled(rendered *object.Object) *object.Object {
	if o.rerolled == nil {
		return rendered
	}
	return cmp.Or(o.rerolled()[rendered], rendered)
}

// randomSecrets returns a function that puts placeholders into the Secrets with such
// values. It returns nil if there can be none.
func (r *releaseRun) randomSecrets(
	rendering *Rendering, rerolled func() map[*object.Object]*object.Object,
) func() map[*object.Object]*object.Object {
	if rerolled == nil || !slices.ContainsFunc(rendering.Objects, isSecret) {
		return nil
	}
	return sync.OnceValue(func() map[*object.Object]*object.Object {
		replaced := map[*object.Object]*object.Object{}
		for o, counterpart := range rerolled() {
			if isSecret(o) {
				replaced[o] = r.withPlaceholders(o, counterpart)
			}
		}
		return replaced
	})
}

func isSecret(o *object.Object) bool { return o.Is("", "Secret") }

// withPlaceholders returns a Secret with a placeholder for each value that its
// counterpart does not share.
func (r *Run) withPlaceholders(secret, counterpart *object.Object) *object.Object {
	var shared map[string][]byte
	if counterpart != nil {
		shared = Content(counterpart)
	}
	data, issued := map[string]any{}, secret.Placeholders
	for key, value := range Content(secret) {
		if other, found := shared[key]; !found || string(other) != string(value) {
			value = []byte(object.Placeholder(key))
			issued = issued.With(string(value))
		}
		data[key] = base64.StdEncoding.EncodeToString(value)
	}
	fields := secret.Fields()
	delete(fields, "stringData")
	fields["data"] = data
	replaced, _ := object.New(fields) // They were decoded from JSON.
	return r.intern(replaced.Holding(issued))
}

// Readable returns one of the unit's objects as other units read it. That is the
// object itself, unless it is a Secret with random values.
func (o *Result) Readable(rendered *object.Object) *object.Object {
	if o.randomSecrets == nil || !isSecret(rendered) {
		return rendered
	}
	if replaced := o.randomSecrets()[rendered]; replaced != nil {
		return replaced
	}
	return rendered
}

func (v *view) readable(placed Placed) *object.Object {
	// A release that finds its own random values again keeps them.
	if placed.Owner == nil || placed.Owner == v.previous || v.ahead {
		return placed.Object
	}
	return placed.Owner.Result.Readable(placed.Object)
}

// intern gives equal objects one identity, so that what reads them settles.
func (r *Run) intern(o *object.Object) *object.Object {
	return r.interned.Get(o.Digest(), func() *object.Object { return o })
}

// pairObjects finds for each object its counterpart in another render of the
// same unit, or nil. One whose name differs is paired with the next of its kind.
func pairObjects(objects, others []*object.Object) map[*object.Object]*object.Object {
	byID := map[object.ID]*object.Object{}
	for _, other := range slices.Backward(others) {
		byID[other.ID()] = other
	}
	pairs := make(map[*object.Object]*object.Object, len(objects))
	taken := map[*object.Object]bool{}
	for _, o := range objects {
		if other := byID[o.ID()]; other != nil && !taken[other] {
			pairs[o], taken[other] = other, true
		}
	}
	left := map[string][]*object.Object{}
	for _, other := range others {
		if !taken[other] {
			left[other.Kind] = append(left[other.Kind], other)
		}
	}
	for _, o := range objects {
		if _, paired := pairs[o]; paired {
			continue
		}
		pairs[o] = nil
		if candidates := left[o.Kind]; len(candidates) > 0 {
			pairs[o], left[o.Kind] = candidates[0], candidates[1:]
		}
	}
	return pairs
}
