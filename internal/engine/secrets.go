package engine

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
)

// A unit's Secrets are texts that no output may show. The functions here find
// those that are made from a Secret's value, or that hold one in another guise.

// shortestFragment is the least of a secret that is told from ordinary text.
const shortestFragment = 6

// keepFragments finds the parts of secrets in a release's output or failure. It
// covers what [releaseRun.noteDerived] cannot: errors, and what lookup returns.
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

// noteDerived renders a release again with other secrets. A template can turn a
// value into anything, but whatever then differs was made from one.
func (r *releaseRun) noteDerived(request helm.Request, rendering *Rendering) {
	values, altered := object.Map(decodeJSON(string(r.outcome.Values.text))), false
	object.Leaves(request.Values, func(at object.Path, leaf any) {
		text := object.String(leaf)
		for _, secret := range r.outcome.Secrets {
			text = strings.ReplaceAll(text, secret, strings.Map(nextOfItsKind, secret))
		}
		if text != object.String(leaf) {
			object.Set(values, at, text)
			altered = true
		}
	})
	if request.Values = values; !altered {
		return
	}
	other := &Rendering{}
	if result, _ := r.helm.Render(r.ctx, request); result != nil {
		other.take(result)
	}
	for i, o := range rendering.Objects {
		if len(other.Objects) != len(rendering.Objects) || o.Is("", "Secret") || o.SameAs(other.Objects[i]) {
			continue
		}
		otherFields := other.Objects[i].Fields()
		object.Leaves(o.Fields(), func(at object.Path, leaf any) {
			if otherLeaf, found := object.Get(otherFields, at...); found && otherLeaf != leaf {
				rendering.Derived = append(rendering.Derived, differingParts(fmt.Sprint(leaf), fmt.Sprint(otherLeaf))...)
			}
		})
	}
}

// nextOfItsKind keeps a text's shape, so that a URL or a number is still one.
func nextOfItsKind(r rune) rune {
	for _, kind := range []string{"0123456789", "abcdef", "ghijklmnopqrstuvwxyz", "ABCDEF", "GHIJKLMNOPQRSTUVWXYZ"} {
		if i := strings.IndexRune(kind, r); i >= 0 {
			return rune(kind[(i+1)%len(kind)])
		}
	}
	return r
}

// differingParts returns, line by line, what text has and the other has not. A
// part that is too short to be told from ordinary text takes its line with it.
func differingParts(text, other string) (parts []string) {
	otherLines := strings.Split(other, "\n")
	for i, line := range strings.Split(text, "\n") {
		beside := otherLines[min(i, len(otherLines)-1)]
		if slices.Contains(otherLines, line) {
			continue
		}
		start, end := 0, len(line)
		for start < min(end, len(beside)) && line[start] == beside[start] {
			start++
		}
		for end > start && len(line)-end < len(beside)-start && line[end-1] == beside[len(beside)-len(line)+end-1] {
			end--
		}
		if end-start < shortestFragment {
			start, end = 0, len(line)
		}
		parts = append(parts, strings.TrimSpace(line[start:end]))
	}
	return parts
}

// noteDerived keeps what expressions such as ${TOKEN:0:8} make of a Secret's
// value, which must no more be shown than the value itself.
func (r *kustomizationRun) noteDerived(s *postbuild.Substitution, fields map[string]any, rendering *Rendering) {
	object.Leaves(fields, func(_ object.Path, leaf any) {
		for line := range strings.Lines(object.String(leaf)) {
			for _, e := range postbuild.Expressions(line) {
				if e.Escaped || !r.readsSecret(e.Names()) {
					continue
				}
				text, _, _ := s.Expand(e.Text) // Substituting reports an error.
				if text != "" && len(text) < shortestFragment {
					text, _, _ = s.Expand(strings.TrimSpace(line))
				}
				if !slices.Contains(rendering.Derived, text) {
					rendering.Derived = append(rendering.Derived, text)
				}
			}
		}
	})
}

func (r *kustomizationRun) readsSecret(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		source, found := r.outcome.Variables.Find(name)
		return found && r.isSecret(source, name)
	})
}

// userInURL matches the credentials in a URL, but for the user of an SSH one.
var userInURL = regexp.MustCompile(`^(?:(?:https?|oci)://([^/@:]+)|\w+://[^/@:]*:([^/]+))@`)

// embeddedSecrets returns the secrets that an object holds, other than as a
// Secret's data. With copied, kustomize may have put that data elsewhere.
func embeddedSecrets(o *object.Object, copied bool) (secrets []string) {
	keepLeaves := func(value any) {
		object.Leaves(value, func(_ object.Path, leaf any) { secrets = append(secrets, object.String(leaf)) })
	}
	switch {
	case o.Is("", "Secret") && copied:
		for _, value := range Content(o) {
			secrets = append(secrets, string(value))
		}
	case o.Group() == SourceGroup && o.Contains("@"):
		if match := userInURL.FindStringSubmatch(object.String(o.Fields(), "spec", "url")); match != nil {
			secrets = append(secrets, match[1]+match[2])
		}
	case IsUnit(o) && o.Contains("Secret") && o.Contains(`"patch"`):
		fields := o.Fields()
		object.Leaves(fields, func(at object.Path, leaf any) {
			if at[len(at)-1] != "patch" || !strings.Contains(object.String(leaf), "ata") {
				return
			}
			patch, _ := object.DecodeYAML([]byte(object.String(leaf)))
			if object.String(patch, "kind") != "Secret" && object.String(fields, at[:len(at)-1].Child("target", "kind")...) != "Secret" {
				return
			}
			keepLeaves([]any{object.Map(patch, "data"), object.Map(patch, "stringData")})
			for _, operation := range object.List(patch) {
				if !strings.HasPrefix(object.String(operation, "path"), "/metadata") {
					keepLeaves(object.Map(operation)["value"])
				}
			}
		})
	}
	slices.Sort(secrets)
	return slices.DeleteFunc(secrets, func(secret string) bool { return strings.HasPrefix(secret, "${") })
}
