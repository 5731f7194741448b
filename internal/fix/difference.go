package fix

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/object"
)

// A difference is a field that an edit changes. A side that lacks it is nil.
type difference struct {
	field         object.Path
	before, after any
}

func compare(at object.Path, before, after any) (found []difference) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
	case len(newMap) > 0 && before == nil, wasMap && isMap:
		for key, value := range oldMap {
			found = append(found, compare(at.Child(key), value, newMap[key])...)
		}
		for key, value := range newMap {
			if _, compared := oldMap[key]; !compared {
				found = append(found, compare(at.Child(key), nil, value)...)
			}
		}
	case len(oldList) > 0 && len(oldList) == len(newList):
		for i := range oldList {
			found = append(found, compare(at.Index(i), oldList[i], newList[i])...)
		}
	default:
		found = []difference{{at, before, after}}
	}
	return found
}

func (d difference) isRename(names map[string]string) bool {
	name, renamed := names[object.String(d.before)]
	return renamed && name == object.String(d.after)
}

var escaping = regexp.MustCompile(`\$+(\{` + postbuild.QuoteVariable + `:=['"]})?`)

// isEscaping reports whether a text differs only in what an inner layer of
// substitution will take out again.
func (d difference) isEscaping() bool {
	before, wasText := d.before.(string)
	after, isText := d.after.(string)
	return wasText && isText && escaping.ReplaceAllString(before, "") == escaping.ReplaceAllString(after, "")
}

// A correction knows the wrong and the right form of each text that is fixed.
type correction struct {
	blur *strings.Replacer // makes both forms alike
	vars []string
}

func newCorrection(meant []check.Finding, retyped []postbuild.Problem) *correction {
	c := &correction{}
	var pairs [][2]string
	for _, f := range meant {
		switch f.Remedy.Kind {
		case check.Escape:
			pairs = append(pairs, [2]string{f.Remedy.Text, ""})
		case check.AddVarReference:
			c.vars = append(c.vars, f.Remedy.Text)
		case check.Quote, check.MigrateAPI, check.RenameField:
		}
	}
	for _, problem := range retyped {
		var got any
		_ = json.Unmarshal([]byte(problem.Got), &got) // It is what EncodeJSON made.
		for _, form := range []string{problem.Meant, problem.Got, fmt.Sprint(got)} {
			if form != "" {
				pairs = append(pairs, [2]string{form, "\x00"})
			}
		}
	}
	slices.SortFunc(pairs, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	// Where the text is printed as YAML inside a string, its quotes change with it.
	flat := []string{}
	for _, pair := range append(pairs, [2]string{`"`}, [2]string{"'"}, [2]string{" "}, [2]string{"\n"}) {
		flat = append(flat, pair[:]...)
	}
	c.blur = strings.NewReplacer(flat...)
	return c
}

// explains reports whether a field merely has a right form in place of a wrong one.
func (c *correction) explains(o *object.Object, d difference) bool {
	if d.before == nil || d.after == nil {
		return false
	}
	before, after := fmt.Sprint(d.before), fmt.Sprint(d.after)
	if o.Is("", "Secret") && d.field[0] == "data" {
		before, after = fromBase64(before), fromBase64(after)
	}
	heldVar := slices.ContainsFunc(c.vars, func(use string) bool { return strings.Contains(before, use) })
	return heldVar || isChecksum(d.field) || c.blur.Replace(before) == c.blur.Replace(after)
}

func fromBase64(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return text
	}
	return string(data)
}
