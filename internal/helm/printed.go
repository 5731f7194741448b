package helm

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// printedMap begins what a template prints for a map.
const printedMap = "map["

// A printedText is a string in an object.
type printedText struct {
	text string
	in   object.ID
}

// printedValues returns the release's maps and lists that a template has taken for text. coalesced
// are the values as the templates got them.
func (r *render) printedValues(coalesced, defaults map[string]any) (found []Printed) {
	withMaps := r.textsWith(printedMap)
	var search func(at object.Path, given any)
	search = func(at object.Path, given any) {
		list, isList := given.([]any)
		if len(list) == 0 && len(object.Map(given)) == 0 {
			return
		}
		texts := withMaps
		// A list of texts leaves no mark of its own, so it is looked for only where the default is a text.
		byDefault, _ := object.Get(defaults, at...)
		if _, wantsText := byDefault.(string); isList && wantsText {
			texts = r.textsWith("[")
		}
		if len(texts) > 0 && len(at) > 0 {
			value, _ := object.Get(coalesced, at...)
			printed := fmt.Sprint(value)
			i := slices.IndexFunc(texts, func(t printedText) bool { return strings.Contains(t.text, printed) })
			if i >= 0 && strings.HasSuffix(printed, "]") {
				found = append(found, Printed{Path: at, In: texts[i].in, IsList: isList})
				return
			}
		}
		for _, step := range object.Steps(given) {
			inner, _ := object.Get(given, step)
			search(at.Child(step), inner)
		}
	}
	search(nil, r.request.Values)
	return found
}

// textsWith returns the strings of the release's objects that hold a mark, with a Secret's data decoded.
func (r *render) textsWith(mark string) (texts []printedText) {
	for _, o := range slices.Concat(r.result.Objects, r.result.Hooks) {
		isSecret := o.Is("", "Secret")
		if o.IsCRD() || !isSecret && !o.Contains(mark) {
			continue
		}
		object.Leaves(o.Fields(), func(at object.Path, leaf any) {
			text := object.String(leaf)
			if isSecret && at[0] == "data" {
				decoded, _ := base64.StdEncoding.DecodeString(text) // The API server refuses what is not base64.
				text = string(decoded)
			}
			if strings.Contains(text, mark) {
				texts = append(texts, printedText{text, o.ID()})
			}
		})
	}
	return texts
}
