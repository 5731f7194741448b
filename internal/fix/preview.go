package fix

import (
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// A Censor takes the lines that may hold a Secret's value out of edits that are
// to be shown.
type Censor struct {
	inputs  map[string]bool // the files that a Secret is generated from
	patches map[string]bool // those that patch a build with Secrets
	values  map[string]bool // each line of every Secret's value
}

// shortestValue keeps a value such as 1 from hiding every line of other objects.
const shortestValue = 4

// NewCensor returns a censor for the given files of the clusters' repository.
func NewCensor(clusters []Judged, files []string) *Censor {
	c := &Censor{inputs: map[string]bool{}, patches: map[string]bool{}, values: map[string]bool{}}
	for _, cluster := range clusters {
		for _, u := range cluster.Units {
			c.learn(u, files)
		}
	}
	return c
}

func (c *Censor) learn(u *engine.Unit, files []string) {
	secrets := slices.DeleteFunc(slices.Concat(u.Result.Objects, u.Result.Build.Unsent), func(o *object.Object) bool {
		return !o.Is("", "Secret")
	})
	for _, secret := range secrets {
		for _, value := range engine.Content(secret) {
			for line := range strings.Lines(string(value) + "\n" + base64.StdEncoding.EncodeToString(value)) {
				if text := strings.TrimSpace(line); len(text) >= shortestValue {
					c.values[text] = true
				}
			}
		}
	}
	read := slices.DeleteFunc(Reads(u), func(name string) bool { return !slices.Contains(files, name) })
	if len(secrets) == 0 || len(read) == 0 {
		return
	}
	// A file is an input unless the build shows that it is something else.
	others := map[string]bool{}
	built, _ := u.Rebuild(nil)
	for _, layer := range built.Layers {
		others[path.Join(u.Result.Files.Top, layer.File)] = true
		for _, ref := range layer.References() {
			name := path.Join(u.Result.Files.Top, layer.Resolve(ref.Target))
			switch field := ref.Field[0]; {
			case field == "secretGenerator":
				c.inputs[name] = true
			case strings.HasPrefix(field, "patches"):
				c.patches[name], others[name] = true, true
			default:
				others[name] = true
			}
		}
	}
	for _, name := range read {
		c.inputs[name] = c.inputs[name] || !others[name]
	}
}

var (
	documentStart = regexp.MustCompile(`^---(\s|$)`)
	secretField   = regexp.MustCompile(`stringData|[sS]ecretGenerator`)
	dataField     = regexp.MustCompile(`\bdata\b`)
	secretOrPatch = regexp.MustCompile(`\bSecret\b|\bpatch(es\w*)?\b|\bop\b`)
)

// hidden says for each line of a file whether it is to be hidden.
func (c *Censor) hidden(name string, lines []string) []bool {
	hidden := make([]bool, len(lines))
	for start, end := 0, 1; start < len(lines); start, end = end, end+1 {
		for end < len(lines) && !documentStart.MatchString(lines[end]) {
			end++
		}
		document := strings.Join(lines[start:end], "")
		hasSecretData := dataField.MatchString(document) && (c.patches[name] || secretOrPatch.MatchString(document))
		whole := c.inputs[name] || secretField.MatchString(document) || hasSecretData
		for i := start; i < end; i++ {
			hidden[i] = whole
		}
		for value := range c.values {
			if !whole && strings.Contains(document, value) {
				for i := start; i < end; i++ {
					hidden[i] = hidden[i] || strings.Contains(lines[i], value)
				}
			}
		}
	}
	return hidden
}

// Texts returns a file before and after an edit, with a remark in place of each
// hidden line. The two still differ where the file does.
func (c *Censor) Texts(name, before, after string) (shownBefore, shownAfter string) {
	old := slices.Collect(strings.Lines(before))
	edited := slices.Collect(strings.Lines(after))
	oldHidden, editedHidden := c.hidden(name, old), c.hidden(name, edited)
	// An edit replaces lines, or else adds some in one place.
	added, same := len(edited)-len(old), 0
	for same < min(len(old), len(edited)) && old[same] == edited[same] {
		same++
	}
	remark := func(i int) string { return fmt.Sprintf("(line %d may hold a Secret's value)\n", i+1) }
	for i, line := range edited {
		from := i
		if i >= same {
			from = i - added
		}
		paired := from >= min(i, same) && from < len(old)
		switch {
		case !editedHidden[i] && (!paired || !oldHidden[from]):
			continue
		case paired && old[from] == line:
			edited[i] = remark(from)
		default:
			edited[i] = "(edited) " + remark(i)
		}
		if paired {
			oldHidden[from] = true
		}
	}
	for i := range old {
		if oldHidden[i] {
			old[i] = remark(i)
		}
	}
	return strings.Join(old, ""), strings.Join(edited, "")
}
