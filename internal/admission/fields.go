package admission

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

var word = regexp.MustCompile(`[\w-]+`)

// namedField returns the field of an object that an expression or a message is most likely
// about, or nil: the one that it names most of, and last.
func namedField(o *object.Object, text string) object.Path {
	words := word.FindAllString(text, -1)
	var best object.Path
	most := 0
	object.Leaves(o.Outline(), func(at object.Path, _ any) {
		score := 0
		for i, step := range at {
			if i == 0 && len(at) > 1 || !slices.Contains(words, step) ||
				step == "name" && i == len(at)-1 && at[0] != "metadata" {
				continue
			}
			score++
			if i == len(at)-1 {
				score += 2
			}
			if score > most && !slices.Contains([]string{"spec", "template", "metadata", "containers"}, step) {
				best, most = slices.Clone(at[:i+1]), score
			}
		}
	})
	return best
}

// doubtAbout says which unknown value of some objects an expression or a message may be
// about, or returns "".
func doubtAbout(text string, objects ...*object.Object) (doubt string) {
	words := word.FindAllString(text, -1)
	for _, o := range objects {
		if o == nil || len(o.Placeholders) == 0 {
			continue
		}
		object.Leaves(o.Outline(), func(at object.Path, leaf any) {
			if doubt != "" || len(o.Placeholders.Within(object.String(leaf))) == 0 {
				return
			}
			steps := slices.DeleteFunc(slices.Clone(at), func(step string) bool {
				return strings.Trim(step, "0123456789") == ""
			})
			name := steps[len(steps)-1]
			// An expression can go over all of such a map's values without naming a key.
			isInMap := len(steps) > 1 && slices.Contains([]string{"labels", "annotations", "data"}, steps[len(steps)-2])
			goesOverAll := isInMap && slices.Contains(words, steps[len(steps)-2]) &&
				(slices.Contains(words, "all") || slices.Contains(words, "exists"))
			if goesOverAll || slices.Contains(words, name) || isInMap && strings.Contains(text, name) {
				doubt = fmt.Sprintf("%s of %s", at, o.ID())
			}
		})
	}
	return doubt
}
