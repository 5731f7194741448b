package engine

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// Once a cluster has converged, each unit that a secret has reached is rendered
// again, from inputs in which no secret is real. Package secrecy compares the two.
// Shadows are never stored with a render, so no cache can hold a stale one.

// A unitShadow is what that second render says of a unit.
type unitShadow struct {
	// objects has the shadow of each object that differs from it. That is nil for
	// one that the second render lacks.
	objects map[object.ID]*object.Object
	// inputs are the secrets that the unit was given.
	inputs []string
	// failure is the message of a chart or template that fails, as it may be shown,
	// or that of the second build.
	failure  string
	isPublic func(text string) bool
	// inBuild says that secrets have reached kustomize, and not only substitution.
	inBuild bool
	// expressions are the parts of secrets that substitution has taken for its own.
	expressions []string
}

func (s *unitShadow) equal(other *unitShadow) bool {
	if s == nil || other == nil {
		return s == other
	}
	for id, o := range s.objects {
		if counterpart, found := other.objects[id]; !found || !o.SameAs(counterpart) {
			return false
		}
	}
	return len(s.objects) == len(other.objects)
}

// shadows holds the shadow of each unit that has one.
type shadows map[*Unit]*unitShadow

// mostShadowRounds is far more than any chain of units that hand a secret on.
const mostShadowRounds = 64

// renderShadows follows secrets from unit to unit until nothing changes. A flow in a
// circle may go on changing, but by then has reached all that it can.
func (c *Cluster) renderShadows() {
	inherited := c.inheritedShadows()
	c.shadows = inherited
	for range mostShadowRounds + len(c.Units) {
		rendered := make([]*unitShadow, len(c.Units))
		var group sync.WaitGroup
		for i, u := range c.Units {
			if renderer := c.shadows.rendererOf(u); renderer != nil {
				group.Go(func() { rendered[i] = renderer.renderSafely() })
			}
		}
		group.Wait()
		next, settled := maps.Clone(inherited), true
		for i, u := range c.Units {
			if rendered[i] != nil {
				next[u] = rendered[i]
			}
			settled = settled && rendered[i].equal(c.shadows[u])
		}
		c.shadows = next
		if settled || c.Run.Err() != nil {
			return
		}
	}
}

// of returns the shadow of an object. It is nil for one that no secret has reached.
func (s shadows) of(owner *Unit, o *object.Object) *secrecy.Shadow {
	unit := s[owner]
	if unit == nil {
		return nil
	}
	shadow, differs := unit.objects[o.ID()]
	switch {
	case !differs:
		return nil
	case shadow == nil:
		return &secrecy.Shadow{IsPublic: unit.isPublic}
	}
	return &secrecy.Shadow{Fields: shadow.Fields(), IsPublic: unit.isPublic}
}

// reached reports whether a secret has reached an object.
func (s shadows) reached(owner *Unit, o *object.Object) bool {
	if s[owner] == nil {
		return false
	}
	_, differs := s[owner].objects[o.ID()]
	return differs
}

// input returns an object as the shadow of a unit that reads it gets it, or nil.
func (s shadows) input(placed Placed) *object.Object {
	o := placed.Object
	if s.reached(placed.Owner, o) {
		o = s[placed.Owner].objects[o.ID()]
	}
	if o == nil || !isSecret(placed.Object) {
		return o
	}
	real := placed.Object
	if placed.Owner != nil {
		real = placed.Owner.Result.Readable(real)
	}
	return scrambleSecret(o, real)
}

// value returns the shadow of one key of a ConfigMap or Secret.
func (s shadows) value(data Data, key string) string {
	real := string(data.Values[key])
	switch {
	case data.Placeholders.Is(strings.TrimSpace(real)):
		return real
	case data.isSecret:
		return secrecy.Scramble(real)
	case data.from.Object == nil || !s.reached(data.from.Owner, data.from.Object):
		return real
	}
	if shadow := s.input(data.from); shadow != nil {
		if value, found := Content(shadow)[key]; found {
			return string(value)
		}
	}
	return secrecy.Scramble(real)
}

// ShadowOf returns what hides the secrets in one of a unit's objects. The unit is
// nil for a supplied object.
func (c *Cluster) ShadowOf(u *Unit, o *object.Object) *secrecy.Shadow { return c.shadows.of(u, o) }

// ViewOf returns one of a unit's objects as it may be shown.
func (c *Cluster) ViewOf(u *Unit, o *object.Object) *secrecy.View {
	return c.ShadowOf(u, o).Hide(o.Fields())
}

// Reached returns the identities of the objects of a unit that secrets have reached.
func (c *Cluster) Reached(u *Unit) []object.ID {
	var ids []object.ID
	if shadow := c.shadows[u]; shadow != nil {
		for id := range shadow.objects {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, object.ID.Compare)
	return ids
}

// SecretInputs returns the secrets that a unit was given.
func (c *Cluster) SecretInputs(u *Unit) []string {
	if shadow := c.shadows[u]; shadow != nil {
		return shadow.inputs
	}
	return nil
}

// SecretExpressions returns the expressions, variable names and placeholders of a
// Kustomization that are parts of secrets, such as "word" in the password pass${word}.
func (c *Cluster) SecretExpressions(u *Unit) []string {
	if shadow := c.shadows[u]; shadow != nil {
		return shadow.expressions
	}
	return nil
}

// SecretsInBuild reports whether a Kustomization's build handles secrets, so that
// any step of it may have put one anywhere.
func (c *Cluster) SecretsInBuild(u *Unit) bool { return c.shadows[u] != nil && c.shadows[u].inBuild }

// ShownFailure returns a message that one of a unit's templates may have made of
// anything, as it may be shown.
func (c *Cluster) ShownFailure(u *Unit, message string) string {
	shadow := c.shadows[u]
	switch {
	case shadow == nil:
		return message
	case shadow.failure != "" && message == u.Result.templateFailure():
		return shadow.failure
	}
	return secrecy.HideMessage(message, "", shadow.isPublic)
}

// SecretsInFailure returns the words of a failed build's message that a build
// without secrets does not give.
func (c *Cluster) SecretsInFailure(u *Unit) string {
	if !c.SecretsInBuild(u) {
		return ""
	}
	public := strings.Fields(c.shadows[u].failure)
	return strings.Join(slices.DeleteFunc(strings.Fields(u.Result.Build.Failure), func(word string) bool {
		return slices.Contains(public, word)
	}), " ")
}

// templateFailure returns a message that a template may have made of anything.
func (o *Result) templateFailure() string {
	switch {
	case o.Release.Failure != nil:
		return o.Release.Failure.Message
	case o.Obstacle != nil && o.resourceSet != nil:
		return o.Obstacle.Message
	}
	return ""
}

// ShownVariable returns the value of a variable in one of a Kustomization's
// sources, as it may be shown.
func (c *Cluster) ShownVariable(u *Unit, source VariableSource, name string) (shown string, isPublic bool) {
	real := string(source.Values[name])
	shown, _ = secrecy.HideText(real, c.shadows.variable(u, source, name))
	return shown, shown == real
}

func (s shadows) variable(u *Unit, source VariableSource, name string) string {
	if source.ID != (object.ID{}) {
		return s.value(source.Data, name)
	}
	real := string(source.Values[name])
	shadow := s.of(u.Parent, u.Manifest)
	if shadow == nil {
		return real
	}
	field := source.Field.Child(name)
	realField, _ := object.Get(u.Manifest.Fields(), field...)
	shadowField, _ := object.Get(shadow.Fields, field...)
	if reflect.DeepEqual(realField, shadowField) {
		return real
	}
	if text := object.String(shadowField); text != "" {
		return text
	}
	return secrecy.Scramble(real)
}

// publicName names a unit of a cluster that has not converged, and so has no
// shadows. If a secret may have gone into its name, an ancestor stands for it.
func (u *Unit) publicName() string {
	name := u.ID.String()
	for _, ancestor := range u.Ancestors() {
		if ancestor.mayReadSecrets() {
			name = "a unit below " + ancestor.ID.String()
		}
	}
	return name
}

func (u *Unit) mayReadSecrets() bool {
	isSecret := func(need Need) bool { return need.ID.Kind == "Secret" || need.ID.Kind == "ConfigMap" }
	return u.Kustomization == nil || u.Result.Build.Summary.Copies || u.Result.Private ||
		slices.ContainsFunc(u.Result.Needs, isSecret)
}
