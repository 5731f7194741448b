package engine

import (
	"bytes"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// shortestFragment is the least of a secret that is told from ordinary text.
const shortestFragment = 6

// keepFragments finds the parts of secrets in a release's output or failure. A
// template can cut a value in any way, and a part must no more be shown than the
// whole.
func (v *view) keepFragments() {
	pieces, public := map[string]bool{}, v.outcome.Values.text
	for _, secret := range v.outcome.Secrets {
		for i := 0; i+shortestFragment <= len(secret) && len(secret) > shortestFragment; i++ {
			pieces[strings.ToLower(secret[i:i+shortestFragment])] = true
		}
		public = bytes.ReplaceAll(public, []byte(secret), nil)
	}
	if len(pieces) == 0 {
		return
	}
	whole := slices.Clone(v.outcome.Secrets)
	scan := func(text string) {
		lower := strings.ToLower(text)
		for start, end := 0, 0; start < len(lower) && len(lower) == len(text); start = end + 1 {
			for end = start; end+shortestFragment <= len(lower) && pieces[lower[end:end+shortestFragment]]; {
				end++
			}
			if end == start {
				continue
			}
			// What the repository says in the open is no secret, even if one holds it too.
			fragment := text[start : end+shortestFragment-1]
			if !slices.Contains(whole, fragment) && !bytes.Contains(public, []byte(fragment)) && !strings.Contains(v.id.String(), fragment) {
				v.keepSecret(fragment)
			}
		}
	}
	if failure := v.outcome.ChartFailure; failure != nil {
		scan(failure.Message)
	}
	for _, o := range v.outcome.Objects {
		if !o.IsCRD() && !o.Is("", "Secret") {
			object.Leaves(o.Fields(), func(_ object.Path, leaf any) { scan(object.String(leaf)) })
		}
	}
}
