package engine

import (
	"cmp"
	jsonv2 "encoding/json/v2"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/object"
)

// An error of a release is excused only if it goes away once the values that
// Preflux does not know are given other contents. The functions here search for
// such contents. What they do not find stays an error.

// An Unknown is what only the cluster has: a document of values, or else the
// values that the placeholders stand for.
type Unknown struct {
	Document     object.ID
	Placeholders object.Placeholders
}

// mostProbes bounds the renders that are spent on one error.
const mostProbes = 16

// aNumber is tried where a chart may have made 0 of a placeholder.
const aNumber = "7"

// A probe is one guess at a release's unknown values.
type probe struct {
	unit *Unit
	// document stands for the last of the unknown documents.
	document map[string]any
	// change, if set, gives another value for each one that holds a placeholder.
	change func(at object.Path, text string) any
}

// guess is what a probe puts in the unknown document.
var guess = object.Placeholder("guess")

func (p probe) values() map[string]any {
	run, values := p.unit.Result.release, p.unit.Result.Values
	document, _ := object.EncodeJSON(p.document) // It holds only maps and strings.
	merged, _, err := run.mergeValues(run.request.Release, values.with(func(source ValuesSource) []byte {
		if source.isUnknownDocument && p.document != nil {
			return document
		}
		return nil
	}))
	if err != nil {
		return values.Merged
	}
	if p.change != nil {
		object.Leaves(merged, func(at object.Path, leaf any) {
			if text := object.String(leaf); run.request.Placeholders.In(text) {
				object.Set(merged, at, p.change(at, text))
			}
		})
	}
	return merged
}

func (p probe) render() *Rendering {
	run := p.unit.Result.release
	request := withoutSchema(run.request)
	request.Values, request.Placeholders = p.values(), request.Placeholders.With(guess)
	if p.unit.Result.Release.Failure == nil && reflect.DeepEqual(request.Values, run.request.Values) {
		return p.unit.Result.Rendering
	}
	return run.variant(request, run.readable)
}

func withoutSchema(request helm.Request) helm.Request {
	request.Release = request.Release.DeepCopy()
	install := request.Release.GetInstall()
	install.DisableSchemaValidation = true
	request.Release.Spec.Install = &install
	upgrade := request.Release.GetUpgrade()
	upgrade.DisableSchemaValidation = true
	request.Release.Spec.Upgrade = &upgrade
	return request
}

// setting returns a probe whose document also sets a value. It reports false if
// the release's other values would win over that.
func (p probe) setting(at object.Path) (probe, bool) {
	if len(p.unit.Result.Values.Unknown) == 0 || len(at) == 0 {
		return p, false
	}
	document := runtime.DeepCopyJSON(p.document)
	if document == nil {
		document = map[string]any{}
	}
	parent := document
	for _, step := range at[:len(at)-1] {
		if object.Map(parent, step) == nil {
			parent[step] = map[string]any{}
		}
		parent = object.Map(parent, step)
	}
	_, again := parent[at[len(at)-1]]
	parent[at[len(at)-1]] = guess
	p.document = document
	return p, !again && object.String(p.values(), at...) == guess
}

// withoutPlaceholders returns probes that put something else in the place of the
// release's placeholders: a number, a version, and the chart's own defaults.
func (p probe) withoutPlaceholders(contents func() *helm.Contents) []probe {
	placeholders := p.unit.Result.release.request.Placeholders
	if p.change != nil || !placeholders.Inside(p.unit.Result.Values.Merged) {
		return nil
	}
	replacing := func(with string) func(object.Path, string) any {
		return func(_ object.Path, text string) any { return replaceAll(text, placeholders, with) }
	}
	defaults := sync.OnceValue(func() map[string]any { return p.unit.chartDefaults(contents) })
	byDefault := func(at object.Path, text string) any {
		// An empty default would only switch off what the value is there to switch on.
		if value, _ := object.Get(defaults(), at...); value != nil && value != "" {
			return value
		}
		return text
	}
	var probes []probe
	for _, change := range []func(object.Path, string) any{replacing(aNumber), replacing("1.0.0"), byDefault} {
		p.change = change
		probes = append(probes, p)
	}
	return probes
}

// chartDefaults returns the default values of a release's chart. They are kept in the cache, so that
// a run that has every render does not unpack the chart for them.
func (u *Unit) chartDefaults(contents func() *helm.Contents) (defaults map[string]any) {
	text, _ := Remember(u.cluster.Run, u, "defaults", func() ([]byte, error) {
		return object.EncodeJSON(contents().Defaults)
	})
	_ = jsonv2.Unmarshal(text, &defaults) // Without them, one probe changes nothing.
	return defaults
}

func replaceAll(text string, placeholders object.Placeholders, with string) string {
	// Of two that begin alike, the longer sorts last.
	for _, placeholder := range slices.Backward(placeholders) {
		text = strings.ReplaceAll(text, placeholder, with)
	}
	return text
}

func (p probe) unknown() Unknown {
	if p.document != nil {
		return Unknown{Document: p.unit.Result.Values.Unknown[0]}
	}
	text, _ := object.EncodeJSON(p.unit.Result.Values.Merged) // They have been encoded before.
	return Unknown{Placeholders: p.unit.Result.release.request.Placeholders.Within(string(text))}
}

// contents returns a function that reads the release's chart, once.
func (r *releaseRun) contents() func() *helm.Contents {
	var contents *helm.Contents
	return func() *helm.Contents {
		if contents == nil {
			v := *r.view
			v.result = &Result{Rendering: &Rendering{}}
			chart, _ := v.open(r.chart, &inquiry{}) // It has been opened before.
			contents = r.store.helm.Contents(chart)
		}
		return contents
	}
}

// Alternatives yields what one of a release's objects becomes with other contents
// for the unknown values that may bear on a field.
func (u *Unit) Alternatives(o *object.Object, field object.Path) iter.Seq2[*object.Object, Unknown] {
	return func(yield func(*object.Object, Unknown) bool) {
		if u.Result.release == nil || u.Result.Release.Chart == nil {
			return
		}
		contents, start := u.Result.release.contents(), probe{unit: u}
		probes := start.withoutPlaceholders(contents)
		if len(u.Result.Values.Unknown) > 0 {
			for _, at := range valuesBehind(contents(), u.Result.Release.Chart.Templates[o.ID()], o, field) {
				if next, possible := start.setting(at); possible && len(probes) < mostProbes {
					probes = append(probes, next)
				}
			}
		}
		for i, p := range probes {
			var rendering *Rendering
			if p.change != nil { // These are the same for every field.
				rendering = u.Result.release.guessed.Get(i, p.render)
			} else {
				rendering = p.render()
			}
			other := pairObjects(u.Result.Objects, rendering.Objects)[o]
			if other != nil && !other.SameAs(o) && !yield(other, p.unknown()) {
				return
			}
		}
	}
}

// valuesBehind guesses which values a field is made from, the likeliest first.
func valuesBehind(contents *helm.Contents, template string, o *object.Object, field object.Path) []object.Path {
	candidates := contents.ValuesNear(template, 0)
	named := len(candidates)
	object.Leaves(contents.Defaults, func(at object.Path, _ any) { candidates = append(candidates, slices.Clone(at)) })

	steps := slices.DeleteFunc(slices.Clone(field), func(step string) bool {
		return strings.Trim(step, "0123456789") == ""
	})
	value, _ := object.Get(o.Outline(), field...)
	type scored struct {
		at    object.Path
		score int
	}
	var likely []scored
	for i, at := range candidates {
		byDefault, _ := object.Get(contents.Defaults, at...)
		score := 2 * sharedWords(at, steps)
		switch {
		case !isGuessable(at, candidates[:named], byDefault):
			continue
		case byDefault == nil || byDefault == "":
			score++
		case strings.Contains(fmt.Sprint(value), fmt.Sprint(byDefault)):
			score += 3
		default:
			continue
		}
		if i < named || score > 1 {
			likely = append(likely, scored{at, score})
		}
	}
	slices.SortStableFunc(likely, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	var paths []object.Path
	for _, one := range likely {
		if len(paths) < 4*mostProbes && !containsPath(paths, one.at) {
			paths = append(paths, one.at)
		}
	}
	return paths
}

func containsPath(paths []object.Path, wanted object.Path) bool {
	return slices.ContainsFunc(paths, func(at object.Path) bool { return slices.Equal(at, wanted) })
}

// sharedWords counts the last steps of a field that a value's path names too.
func sharedWords(value, field object.Path) (count int) {
	text := strings.ToLower(value.String())
	for _, step := range field[max(len(field)-2, 0):] {
		if strings.Contains(text, strings.ToLower(strings.TrimSuffix(step, "s"))) {
			count++
		}
	}
	return count
}

// isGuessable reports whether a text can stand for a value. It cannot for a map
// that others are read from. Nor is a switch tried: turning off the part of a
// chart that fails would be no evidence.
func isGuessable(at object.Path, named []object.Path, byDefault any) bool {
	switch value := byDefault.(type) {
	case bool:
		return false
	case map[string]any:
		if len(value) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(named, func(other object.Path) bool {
		return len(other) > len(at) && other.HasPrefix(at)
	})
}

// An Excuse is evidence that a chart's failure depends on something unknown.
type Excuse struct {
	Unknown
	// Remaining is a failure that follows it, and for which there is no evidence.
	Remaining *helm.Error
}

// Excuse returns the evidence for a release's failure, or nil if there is none.
func (u *Unit) Excuse() *Excuse {
	if u.Result.release == nil || u.Result.Release.Failure == nil {
		return nil
	}
	var excuse *Excuse
	p, failure := probe{unit: u}, u.Result.Release.Failure
	if failure.Stage == helm.Schema {
		if !p.mayMeet(failure.Violations) {
			return nil
		}
		excuse = &Excuse{Unknown: Unknown{Document: u.Result.Values.Unknown[0]}}
		failure = p.render().Release.Failure
	}
	contents := u.Result.release.contents()
	for steps := 0; failure != nil && steps < mostProbes; steps++ {
		next, after, found := p.past(failure, contents)
		if !found {
			break
		}
		excuse = cmp.Or(excuse, &Excuse{Unknown: next.unknown()})
		p, failure = next, after
	}
	// A template that quotes an unknown value in its refusal has judged that value.
	if failure != nil && failure.Stage == helm.Template {
		if quoted := u.Result.release.request.Placeholders.With(guess).Within(failure.Message); len(quoted) > 0 {
			return cmp.Or(excuse, &Excuse{Unknown: Unknown{Placeholders: quoted}})
		}
	}
	if excuse != nil {
		excuse.Remaining = failure
	}
	return excuse
}

// mayMeet reports whether an unknown document could put each violation right.
func (p probe) mayMeet(violations []helm.Violation) bool {
	for _, violation := range violations {
		at := violation.Path
		if violation.Lacks {
			at = at.Child(guess)
		}
		if _, possible := p.setting(at); !possible {
			return false
		}
	}
	return len(violations) > 0
}

// past finds a probe with which the chart gets past a failure, and returns the
// failure that comes next, if any.
func (p probe) past(failure *helm.Error, contents func() *helm.Contents) (_ probe, next *helm.Error, found bool) {
	if failure.Stage == helm.Load || failure.Stage == helm.Limit {
		return p, nil, false
	}
	probes := p.withoutPlaceholders(contents)
	// Further from the line, a guess may well break something earlier instead.
	const nearest = 4
	trusted := len(probes) + nearest
	if len(p.unit.Result.Values.Unknown) > 0 {
		candidates := slices.Concat(failure.Values, contents().ValuesNear(failure.File, failure.Line))
		for i, at := range candidates {
			byDefault, _ := object.Get(contents().Defaults, at...)
			isRepeat := containsPath(candidates[:i], at)
			if len(probes) == mostProbes {
				break
			}
			if isRepeat || !isGuessable(at, candidates, byDefault) {
				continue
			}
			if next, possible := p.setting(at); possible {
				probes = append(probes, next)
			}
		}
	}
	for i, other := range probes {
		rendering := other.render()
		next := rendering.Release.Failure
		moved := next != nil && (next.File != failure.File || next.Line != failure.Line || next.Stage != failure.Stage)
		renders := next == nil && rendering.Release.Chart != nil
		if renders || moved && i < trusted {
			return other, next, true
		}
	}
	return p, nil, false
}

// Guessed returns those of a release's objects that change with the values that
// its placeholders stand for. A chart can make anything of a placeholder, so an
// object need not hold one to be wrong.
func (u *Unit) Guessed() (objects map[*object.Object]bool, placeholders object.Placeholders) {
	if u.Result.release == nil {
		return nil, nil
	}
	probes := probe{unit: u}.withoutPlaceholders(u.Result.release.contents())
	if len(probes) == 0 || reflect.DeepEqual(probes[0].values(), u.Result.Values.Merged) {
		return nil, nil
	}
	// Which number or text fits the chart is not known, so it gets another placeholder.
	another := probes[0]
	another.change = func(_ object.Path, text string) any {
		return replaceAll(text, u.Result.release.request.Placeholders, guess)
	}
	rendering := probes[0].render()
	if rendering.Release.Chart == nil {
		rendering = another.render()
	}
	objects = map[*object.Object]bool{}
	for o, other := range pairObjects(u.Result.Objects, rendering.Objects) {
		objects[o] = !o.SameAs(other)
	}
	return objects, probes[0].unknown().Placeholders
}
