package trace

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Explain says where an object came from or, given a path, one of its fields.
// Its values are as they may be shown. Its names and messages are not yet scrubbed.
func (t *Tracer) Explain(u *engine.Unit, o *object.Object, at object.Path) result.Explanation {
	e := result.Explanation{
		Cluster: t.cluster.Name, APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
	}
	for _, link := range slices.Backward(append([]*engine.Unit{u}, u.Ancestors()...)) {
		e.Chain = append(e.Chain, result.Link{Unit: link.ID.String(), Pos: t.Unit(link, name).Pos})
	}
	s := &story{Tracer: t, at: at}
	if len(at) > 0 {
		e.Field, e.Value = at.String(), s.final(u, o, at)
	}
	s.tell(u, o, at, 0)
	e.Steps = s.steps
	return e
}

// A story collects steps.
type story struct {
	*Tracer
	at    object.Path
	steps []result.Step
}

func (s *story) add(kind string, spot Spot, value, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if spot.Remote != "" {
		message += ", in " + spot.Remote + " of its source"
	}
	s.steps = append(s.steps, result.Step{Kind: kind, Pos: spot.Pos, Message: message, Value: value})
}

// hidden stands for a value of a Secret.
const hidden = `"(hidden)"`

// final returns the value that Flux sends for a field.
func (s *story) final(u *engine.Unit, o *object.Object, at object.Path) string {
	if _, found := object.Get(o.Fields(), at...); !found || len(s.at) == 0 {
		return ""
	}
	if isSecretData(o, at) {
		return hidden
	}
	_, value := s.cluster.ViewOf(u, o).Follow(at)
	text, _ := object.EncodeJSON(value) // It was decoded from JSON.
	return string(text)
}

func isSecretData(o *object.Object, at object.Path) bool {
	publicFields := []string{"apiVersion", "kind", "metadata", "type", "immutable"}
	return o.Is("", "Secret") && !slices.Contains(publicFields, at[0])
}

// show returns how to write the value that a field has at some step of a build.
// No shadow says what such a value is made of. So in a build that handles secrets,
// it is shown only if it is the final one, or is in the files as it is.
func (s *story) show(u *engine.Unit, o *object.Object, at object.Path) func(value any, found bool) string {
	return func(value any, found bool) string {
		if !found || len(s.at) == 0 {
			return ""
		}
		sent, _ := object.Get(o.Fields(), at...)
		switch {
		case reflect.DeepEqual(value, sent):
			return s.final(u, o, at)
		case isSecretData(o, at) || s.cluster.SecretsInBuild(u) && !s.build(u).isWritten(value):
			return hidden
		}
		text, _ := object.EncodeJSON(secrecy.HideField(o.Fields(), at, value)) // It was decoded from YAML.
		return string(text)
	}
}

func (s *story) tell(u *engine.Unit, o *object.Object, at object.Path, depth int) {
	switch {
	case u == nil || depth > hops:
	case u.Release != nil:
		s.release(u, o, at, depth)
	case u.Kustomization == nil:
		s.add("template", s.Field(u, o, Query{Path: at}), s.final(u, o, at), "%s renders it", u.ID)
	default:
		s.kustomization(u, o, at, depth)
	}
}

func (s *story) kustomization(u *engine.Unit, o *object.Object, at object.Path, depth int) {
	b, show, q := s.build(u), s.show(u, o, at), Query{Path: at}
	final := b.whole().find(b.builtID(o))
	if final == nil {
		return
	}
	if len(at) == 0 {
		q = name
	}
	value, found := valueAt(b.upTo(0).counterpart(final), at, final.fields)
	base := b.inBase(final, q)
	switch spot := s.resolve(u, base, 0); {
	case final.generated && found:
		s.add("generator", spot, show(value, found), "a generator makes it")
	case base.Exact && base.Text != "" && len(at) > 0:
		written := value
		if _, isString := value.(string); isString {
			written = base.Text
		}
		s.add("base", spot, show(written, true), "written here")
		found = reflect.DeepEqual(written, value)
	case base.Exact:
		s.add("base", spot, show(value, found), "written here")
	default:
		found = !found
	}
	if layer := b.namespacer(final); layer != nil && (len(at) == 0 || !found && value == layer.Namespace) {
		s.add("transformer", s.resolve(u, b.inLayer(layer, At("namespace")), 0), show(value, true),
			"sets the namespace")
	} else if !found && value != nil {
		s.renamed(b, show(value, true))
	}
	for _, c := range b.changes(final, at) {
		kind, verb := "transformer", "changes"
		if strings.HasPrefix(c.field, "patches") {
			kind = "patch"
		}
		if !c.found {
			verb = "removes"
		}
		s.add(kind, s.resolve(u, b.inEdit(c.edit, final, q), 0), show(c.value, c.found), "an entry of %s %s it",
			c.field, verb)
	}
	built, _ := valueAt(final, at, final.fields)
	sent, _ := object.Get(o.Fields(), at...)
	switch substituted := s.variables(u, built, depth); {
	case len(at) == 0:
	case substituted:
		s.add("flux", s.Unit(u, At("spec", "postBuild")), s.final(u, o, at),
			"%s substitutes, and reads the result as YAML", u.ID)
	case !reflect.DeepEqual(built, sent):
		s.add("flux", s.Unit(u, name), s.final(u, o, at), "%s decrypts, labels and normalises the object", u.ID)
	}
}

// renamed tells of a name, or a reference to one, that kustomize altered.
func (s *story) renamed(b *build, value string) {
	told := false
	for _, layer := range b.whole().layers {
		for _, affix := range [][2]string{{"namePrefix", layer.NamePrefix}, {"nameSuffix", layer.NameSuffix}} {
			if affix[1] != "" && strings.Contains(value, affix[1]) {
				s.add("transformer", s.resolve(b.unit, b.inLayer(layer, At(affix[0])), 0), value, "%s changes the name",
					affix[0])
				told = true
			}
		}
	}
	if !told {
		s.add("transformer", Spot{}, value, "kustomize fills in a generated name or a var")
	}
}

// variables tells where each variable in a built value is set and overridden.
func (s *story) variables(u *engine.Unit, built any, depth int) (some bool) {
	if u.Result.Variables == nil {
		return false
	}
	var names []string
	object.Leaves(built, func(_ object.Path, leaf any) {
		for _, e := range postbuild.Expressions(object.String(leaf)) {
			some = true
			for _, name := range e.Names() {
				if !e.Escaped && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	})
	for _, variable := range names {
		verb := "is set"
		for _, source := range u.Result.Variables.Sources {
			if _, found := source.Values[variable]; !found {
				continue
			}
			spot := s.Variable(u, source, variable)
			if spot.Via != nil && spot.Via != u && depth < hops {
				s.variables(spot.Via, spot.Text, depth+1)
			}
			value, _ := s.cluster.ShownVariable(u, source, variable)
			shown := fmt.Sprintf("to %q", secrecy.HideLogins(value))
			if source.IsSecret() {
				shown = "by " + source.ID.String()
			}
			s.add("variable", spot, "", "%s %s %s, for %s", variable, verb, shown, u.ID)
			verb = "is overridden"
		}
		if verb == "is set" && variable != postbuild.QuoteVariable {
			s.add("variable", s.Unit(u, At("spec", "postBuild")), "",
				"%s is in no source that the repository shows, so a default or a placeholder is used", variable)
		}
	}
	return some
}

func (s *story) release(u *engine.Unit, o *object.Object, at object.Path, depth int) {
	if valueAt := s.ResponsibleValue(u, o, at); valueAt != nil {
		for _, set := range s.valueSettings(u, valueAt) {
			if set.by == "spec.values" {
				s.tell(u.Parent, u.Manifest, object.Path{"spec", "values"}.Child(valueAt...), depth+1)
			}
			s.add("value", set.Spot, "", "%s gives the chart the value %s", set.by, valueAt)
		}
	}
	value := s.final(u, o, at)
	patch, patched := s.postRenderer(u, o, at)
	if file := u.Result.Release.Chart.Templates[o.ID()]; file != "" {
		pos, _ := s.ChartFile(u, file, 0, false)
		rendered := value
		if patched {
			rendered = ""
		}
		chart, version := s.cluster.ShownChart(u)
		s.add("template", Spot{Pos: pos}, rendered, "%s of chart %s %s renders it", file, chart, version)
	} else {
		s.add("flux", s.Unit(u, name), value, "%s installs it", u.ID)
	}
	if len(at) == 0 && u.Result.Release.Chart.PostRendered[o.ID()] {
		patch, patched = s.Unit(u, At("spec", "postRenderers")), true
	}
	if patched {
		s.add("post-renderer", patch, value, "a post-renderer changes it")
	}
}
