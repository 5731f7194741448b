package trace

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// withinList narrows a value that is a list down to the item, or the key of an item, that a field of a
// release's object is made from. A render cannot show that, since taking out an item moves the later ones.
func (t *Tracer) withinList(u *engine.Unit, o *object.Object, field, value object.Path) object.Path {
	items, fields := object.List(u.Result.Values.Merged, value...), t.Outline(o)
	rendered := innermostItem(fields, field)
	if len(items) == 0 || rendered == nil {
		return value
	}
	renderedItem, _ := object.Get(fields, rendered...)
	texts := leafTexts(renderedItem)
	best := mostAlike(items, texts)
	if best < 0 && len(object.List(fields, rendered[:len(rendered)-1]...)) == len(items) {
		best, _ = strconv.Atoi(rendered[len(rendered)-1]) // It is an index.
	}
	if best < 0 {
		return value
	}

	final, _ := object.Get(fields, field...)
	var copied, unaccounted []object.Path
	object.Leaves(items[best], func(at object.Path, leaf any) {
		if comparableText(leaf) == comparableText(final) {
			copied = append(copied, slices.Clone(at))
		} else if !texts[comparableText(leaf)] {
			unaccounted = append(unaccounted, slices.Clone(at))
		}
	})
	switch {
	case len(copied) == 1:
		return value.Index(best).Child(copied[0]...)
	case len(copied) == 0 && len(unaccounted) == 1:
		return value.Index(best).Child(unaccounted[0]...)
	}
	return value.Index(best)
}

// innermostItem returns the path of the last item of a list on the way to a field, or nil.
func innermostItem(fields map[string]any, field object.Path) object.Path {
	for end := len(field); end > 1; end-- {
		if object.List(fields, field[:end-1]...) != nil {
			return field[:end]
		}
	}
	return nil
}

// mostAlike returns the index of the item that has more of some texts than any other, or -1.
func mostAlike(items []any, texts map[string]bool) int {
	best, most := -1, 0
	for i, item := range items {
		shared := 0
		for text := range leafTexts(item) {
			if texts[text] {
				shared++
			}
		}
		if shared > most {
			best, most = i, shared
		} else if shared == most {
			best = -1
		}
	}
	return best
}

func leafTexts(value any) map[string]bool {
	texts := map[string]bool{}
	object.Leaves(value, func(_ object.Path, leaf any) { texts[comparableText(leaf)] = true })
	return texts
}

// comparableText ignores case and type, which templates often change.
func comparableText(leaf any) string {
	if number, isFloat := leaf.(float64); isFloat {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strings.ToLower(fmt.Sprint(leaf))
}
