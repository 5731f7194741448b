package engine

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// A shadowRenderer renders the shadow of one unit.
type shadowRenderer struct {
	unit   *Unit
	known  shadows // those of the round before
	result *unitShadow
	// public are texts that hold no secret, and that the unit was rendered from or to.
	public []func() []string
}

// rendererOf returns nil for a unit that no secret has reached.
func (s shadows) rendererOf(u *Unit) *shadowRenderer {
	c := &shadowRenderer{unit: u, known: s, result: &unitShadow{objects: map[object.ID]*object.Object{}}}
	reached := s.reached(u.Parent, u.Manifest)
	switch {
	case u.Result.kustomization != nil:
		reached = c.noteVariables() || reached || u.Result.Build.Summary.Copies || u.Result.kustomization.keys != nil
	case u.Result.release != nil:
		reached = c.noteValues() || reached
		for _, placed := range u.lookedUp() {
			reached = c.noteObject(placed) || reached
		}
	case u.Result.resourceSet != nil:
		reached = reached || u.Result.Set.sumsSecret
		for _, placed := range u.Result.resourceSet.read {
			reached = c.noteObject(placed) || reached
		}
	default:
		return nil
	}
	if !reached {
		return nil
	}
	return c
}

func (c *shadowRenderer) note(real, shadow string) bool {
	_, secrets := secrecy.HideText(real, shadow)
	c.result.inputs = append(c.result.inputs, secrets...)
	return real != shadow
}

func (c *shadowRenderer) noteVariables() (reached bool) {
	for _, q := range c.unit.Result.asked {
		if q.Topic != aboutVariable {
			continue
		}
		if source, found := c.unit.Result.Variables.Find(q.Subject); found {
			reached = c.note(string(source.Values[q.Subject]), c.known.variable(c.unit, source, q.Subject)) || reached
		}
	}
	return reached
}

func (c *shadowRenderer) noteValues() (reached bool) {
	for _, source := range c.unit.Result.Values.Sources {
		if !source.isSecretDocument() {
			reached = c.note(string(source.Values[source.Key]), c.known.value(source.Data, source.Key)) || reached
			continue
		}
		// Its keys are told from secrets later, since that takes the chart.
		_, secrets := scrambleValues(source, func(string) bool { return true })
		reached = reached || len(secrets) > 0
	}
	return reached
}

func (s ValuesSource) isSecretDocument() bool {
	return s.isSecret && s.TargetPath == "" && !s.isUnknownDocument
}

func scrambleValues(source ValuesSource, isPublicKey func(string) bool) (document []byte, secrets []string) {
	values, _ := object.DecodeYAMLFloats(source.Values[source.Key]) // They have been merged.
	scrambled, secrets := secrecy.ScrambleDocument(values, source.Placeholders.Is, isPublicKey)
	document, _ = object.EncodeJSON(scrambled)
	return document, secrets
}

func (c *shadowRenderer) noteObject(placed Placed) (reached bool) {
	if !isSecret(placed.Object) {
		if shadow := c.known.of(placed.Owner, placed.Object); shadow != nil {
			c.result.inputs = append(c.result.inputs, shadow.Hide(placed.Fields()).Secrets...)
			return true
		}
		return false
	}
	real, shadow := placed.Object, c.known.input(placed)
	if placed.Owner != nil {
		real = placed.Owner.Result.Readable(real)
	}
	if shadow == nil {
		shadow = scrambleSecret(real, real)
	}
	scrambled := Content(shadow)
	for key, value := range Content(real) {
		reached = c.note(string(value), string(scrambled[key])) || reached
	}
	return reached || c.known.reached(placed.Owner, placed.Object)
}

// scrambleSecret returns a Secret with the scrambled data of another.
func scrambleSecret(secret, real *object.Object) *object.Object {
	data := map[string]any{}
	for key, value := range Content(real) {
		if !real.Placeholders.Is(strings.TrimSpace(string(value))) {
			value = []byte(secrecy.Scramble(string(value)))
		}
		data[key] = base64.StdEncoding.EncodeToString(value)
	}
	fields := secret.Fields()
	delete(fields, "stringData")
	delete(object.Map(fields, "metadata", "annotations"), secrecy.LastApplied)
	fields["data"] = data
	scrambled, _ := object.New(fields) // They were decoded from JSON.
	return scrambled.Holding(real.Placeholders)
}

// renderSafely hides all that a unit has rendered if its shadow cannot be made.
func (c *shadowRenderer) renderSafely() (result *unitShadow) {
	c.result.isPublic = c.vocabulary()
	defer func() {
		if recover() != nil {
			c.compare(&Rendering{})
			c.hideFailure("")
		}
		result = c.result
	}()
	switch u := c.unit; {
	case u.Result.kustomization != nil:
		c.compare(c.kustomization())
	case u.Result.release != nil:
		u.Result.release.Busy(func() { c.compare(c.release()) })
	default:
		c.compare(c.resourceSet())
	}
	return c.result
}

// vocabulary returns a test for the keys and names that the shadow lacks.
func (c *shadowRenderer) vocabulary() func(string) bool {
	words := sync.OnceValue(func() secrecy.Vocabulary {
		words := secrecy.Vocabulary{}
		words.Learn("apiVersion kind metadata name namespace labels annotations spec data")
		for _, texts := range c.public {
			for _, text := range texts() {
				words.Learn(text)
			}
		}
		for _, secret := range c.result.inputs {
			words.Forget(secret)
		}
		return words
	})
	return func(text string) bool { return words().Covers(text) }
}

func (c *shadowRenderer) learn(objects ...*object.Object) {
	c.public = append(c.public, func() (texts []string) {
		for _, o := range objects {
			texts = append(texts, string(o.JSON()))
		}
		return texts
	})
}

// compare notes the objects that differ from their shadows.
func (c *shadowRenderer) compare(shadow *Rendering) {
	others := slices.Concat(shadow.Objects, shadow.Build.Unsent)
	c.learn(slices.DeleteFunc(slices.Clone(others), isSecret)...)
	objects := slices.Concat(c.unit.Result.Objects, c.unit.Result.Build.Unsent)
	pairs := pairObjects(objects, others)
	for _, o := range objects {
		other := pairs[o]
		if o.SameAs(other) {
			continue
		}
		c.result.objects[o.ID()] = other
		if flux.IsInstance(o) {
			c.compareInstances(o, other)
		}
	}
}

// compareInstances does the same for what Flux Operator makes of a FluxInstance.
func (c *shadowRenderer) compareInstances(real, shadow *object.Object) {
	run := c.unit.view().Run
	var others []*object.Object
	if shadow != nil {
		others = run.Instance(Placed{shadow, c.unit}).Objects
	}
	for o, other := range pairObjects(run.Instance(Placed{real, c.unit}).Objects, others) {
		if !o.SameAs(other) {
			c.result.objects[o.ID()] = other
		}
	}
}

func (u *Unit) view() *view {
	switch {
	case u.Result.kustomization != nil:
		return u.Result.kustomization.view
	case u.Result.release != nil:
		return u.Result.release.view
	}
	return u.Result.resourceSet.view
}

// definition returns the shadow of the unit's own definition. If there is none,
// the unit gets one that says nothing.
func (c *shadowRenderer) definition() *flux.Definition {
	u := c.unit
	manifest := c.known.input(Placed{u.Manifest, u.Parent})
	if manifest == nil || manifest.Kind != u.ID.Kind {
		manifest, _ = object.New(map[string]any{
			"apiVersion": u.Manifest.APIVersion, "kind": u.ID.Kind,
			"metadata": map[string]any{"name": "hidden", "namespace": "hidden"},
		})
	}
	c.learn(manifest)
	if shadow := c.known.of(u.Parent, u.Manifest); shadow != nil {
		c.result.inputs = append(c.result.inputs, shadow.Hide(u.Manifest.Fields()).Secrets...)
	}
	return u.view().define(manifest)
}

func (c *shadowRenderer) kustomization() *Rendering {
	u, real := c.unit, c.unit.Result.kustomization
	definition := c.definition()
	// The same files are read, whatever chose them.
	spec := definition.Kustomization.Spec
	spec.Path = real.spec.Path
	spec.Components = real.spec.Components
	spec.Decryption = real.spec.Decryption

	v := *real.view
	v.id, v.definition = definition.Manifest.ID(), definition
	v.result = &Result{
		Rendering: &Rendering{}, Files: u.Result.Files, Private: u.Result.Private, Variables: c.variables(),
	}
	run := *real
	run.view = &v
	run.spec = &spec
	run.keys = nil
	run.withoutCopies = u.Result.Build.Summary.Copies
	if real.keys != nil {
		run.keysIdentity = withoutKeys
	}
	c.result.inBuild = run.buildInputs() != real.buildInputs()
	rendering, err := run.remembered()
	if err != nil {
		rendering = &Rendering{}
	}
	c.result.failure = rendering.Build.Failure
	if c.result.inBuild {
		c.noteExpressions(rendering)
	}
	return rendering
}

// noteExpressions notes what substitution has met in the real build alone.
func (c *shadowRenderer) noteExpressions(shadow *Rendering) {
	if c.unit.Result.Variables == nil {
		return
	}
	public := shadow.expressions()
	for _, name := range c.unit.Result.Variables.Names() { // The keys of a Secret are public too.
		public[name] = true
		public["${"+name+"}"] = true
		public[object.Placeholder(name)] = true
	}
	for text := range c.unit.Result.expressions() {
		if !public[text] {
			c.result.expressions = append(c.result.expressions, text)
		}
	}
}

// expressions returns the texts by which a message may name what a Kustomization substitutes.
func (r *Rendering) expressions() map[string]bool {
	texts := map[string]bool{}
	for _, q := range r.asked {
		if q.Topic == aboutVariable {
			texts[q.Subject] = true
			texts[object.Placeholder(q.Subject)] = true
		}
	}
	for _, remark := range r.Build.Remarks {
		for _, text := range append([]string{remark.Problem.Expression}, remark.Problem.Variables...) {
			texts[text] = true
		}
	}
	delete(texts, "")
	return texts
}

func (c *shadowRenderer) variables() *Variables {
	real := c.unit.Result.Variables
	if real == nil {
		return nil
	}
	shadow := &Variables{Open: real.Open}
	for _, source := range real.Sources {
		values := make(map[string][]byte, len(source.Values))
		for name := range source.Values {
			values[name] = []byte(c.known.variable(c.unit, source, name))
		}
		source.Values = values
		shadow.Sources = append(shadow.Sources, source)
	}
	return shadow
}

func (c *shadowRenderer) resourceSet() *Rendering {
	run := *c.unit.Result.resourceSet
	v := *run.view
	v.definition, v.result = c.definition(), &Result{Rendering: &Rendering{}}
	run.view, run.read, run.see = &v, nil, c.known.input
	run.isShadow = true
	run.valuesOf = func(data Data) map[string][]byte {
		values := maps.Clone(data.Values)
		for key := range values {
			values[key] = []byte(c.known.value(data, key))
		}
		return values
	}
	rendering, err := run.render()
	if c.unit.Result.Obstacle != nil {
		message := ""
		if err != nil {
			message = err.Error()
		}
		c.hideFailure(message)
	}
	// A scrambled kubeconfig does not parse, but a placeholder stands for any.
	if err != nil {
		run.valuesOf = func(Data) map[string][]byte { return nil }
		rendering, err = run.render()
	}
	if err != nil {
		return &Rendering{}
	}
	return rendering
}
