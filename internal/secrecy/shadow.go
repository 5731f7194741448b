package secrecy

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// A Shadow is what became of an object when it was rendered without the real
// secrets. A nil *Shadow is that of an object which no secret has reached.
type Shadow struct {
	// Fields are nil if that render failed, or did not make the object.
	Fields map[string]any
	// IsPublic reports whether a key or a name that Fields lacks may be shown
	// all the same. If it is nil, none may.
	IsPublic func(text string) bool
}

// A View is an object as it may be shown.
type View struct {
	Fields map[string]any
	// Secrets are the texts that were taken out.
	Secrets []string

	keys map[string]string // what the hidden keys are called, by their real path
}

// Hide returns a copy of an object's fields, with [Hidden] in place of all that
// differs from the shadow and of every secret that is written in them.
func (s *Shadow) Hide(fields map[string]any) *View {
	view := &View{}
	if fields == nil {
		return view
	}
	if s == nil {
		view.Fields = fields
	} else {
		c := comparison{view: view, isPublic: s.isPublic}
		view.Fields = c.maps(nil, fields, s.withIdentity(fields))
	}
	view.Fields = view.hideWritten(view.Fields)
	return view
}

func (s *Shadow) isPublic(text string) bool { return s.IsPublic != nil && s.IsPublic(text) }

// withIdentity gives an object that has no shadow as much of a name as is public.
func (s *Shadow) withIdentity(fields map[string]any) map[string]any {
	if s.Fields != nil {
		return s.Fields
	}
	public := func(steps ...string) any {
		if text := object.String(fields, steps...); s.isPublic(text) {
			return text
		}
		return nil
	}
	return map[string]any{
		"apiVersion": public("apiVersion"),
		"kind":       public("kind"),
		"metadata":   map[string]any{"name": public("metadata", "name"), "namespace": public("metadata", "namespace")},
	}
}

// ID returns the identity that may be shown.
func (v *View) ID() object.ID {
	return object.ID{
		Group:     object.GroupOf(object.String(v.Fields, "apiVersion")),
		Kind:      object.String(v.Fields, "kind"),
		Namespace: object.String(v.Fields, "metadata", "namespace"),
		Name:      object.String(v.Fields, "metadata", "name"),
	}
}

// Follow takes a path of the real object as far as it leads in the view. It stops
// early at a map or list that is hidden as a whole.
func (v *View) Follow(real object.Path) (shown object.Path, value any) {
	value = v.Fields
	for i, step := range real {
		step = cmp.Or(v.keys[real[:i+1].String()], step)
		next, found := object.Get(value, step)
		if !found {
			break
		}
		shown = append(shown, step)
		value = next
	}
	return shown, value
}

// A comparison walks an object and its shadow together.
type comparison struct {
	view     *View
	isPublic func(string) bool
}

func (c comparison) values(at object.Path, real, shadow any) any {
	if reflect.DeepEqual(real, shadow) {
		return real
	}
	switch real := real.(type) {
	case string:
		shown, secrets := HideText(real, object.String(shadow))
		c.view.Secrets = append(c.view.Secrets, secrets...)
		return shown
	case map[string]any:
		// YAML may have made a map of a scalar, and keys of its parts.
		if other, isMap := shadow.(map[string]any); isMap || shadow == nil {
			return c.maps(at, real, other)
		}
	case []any:
		if other, isList := shadow.([]any); isList || shadow == nil {
			return c.lists(at, real, other)
		}
	}
	return c.view.hideWhole(real)
}

func (c comparison) maps(at object.Path, real, shadow map[string]any) map[string]any {
	shown := make(map[string]any, len(real))
	hiddenKeys := 0
	for _, key := range slices.Sorted(maps.Keys(real)) {
		other, inShadow := shadow[key]
		name := key
		if !inShadow && !c.isPublic(key) {
			hiddenKeys++
			name = c.view.hideKey(at.Child(key), hiddenKeys)
		}
		shown[name] = c.values(at.Child(key), real[key], other)
	}
	return shown
}

// hideKey numbers the hidden keys of a map, so that none takes another's value.
func (v *View) hideKey(at object.Path, number int) string {
	name := Hidden
	if number > 1 {
		name = fmt.Sprintf("%s (%d)", Hidden, number)
	}
	if v.keys == nil {
		v.keys = map[string]string{}
	}
	v.keys[at.String()] = name
	v.Secrets = append(v.Secrets, at[len(at)-1])
	return name
}

// lists pairs items by name where a secret has decided how many there are. Any
// pairing is safe, since all that is shown is in the shadow.
func (c comparison) lists(at object.Path, real, shadow []any) []any {
	named := map[string]any{}
	if len(real) != len(shadow) {
		for _, item := range shadow {
			named[object.String(item, "name")] = item
		}
		delete(named, "")
	}
	shown := make([]any, len(real))
	for i, item := range real {
		other, found := named[object.String(item, "name")]
		if !found && i < len(shadow) {
			other = shadow[i]
		}
		shown[i] = c.values(at.Index(i), item, other)
	}
	return shown
}

// hideWhole notes every key and scalar of a value as a secret.
func (v *View) hideWhole(value any) any {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, field := range value {
			v.Secrets = append(v.Secrets, key)
			v.hideWhole(field)
		}
	case []any:
		for _, item := range value {
			v.hideWhole(item)
		}
	default:
		if text := scalarText(value); !strings.Contains(text, Hidden) {
			v.Secrets = append(v.Secrets, text)
		}
	}
	return Hidden
}
