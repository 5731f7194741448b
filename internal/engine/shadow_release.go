package engine

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

func (c *shadowRenderer) release() *Rendering {
	u, run := c.unit, c.unit.Result.release
	contents := run.contents()
	chartTexts := func() []string {
		texts := slices.Clone(contents().Texts)
		for name, template := range contents().Templates {
			texts = append(texts, name, template.Text)
		}
		return texts
	}
	c.public = append(c.public, chartTexts)

	request := run.request
	request.Release = c.definition().Release.DeepCopy()
	request.Release.Spec.ValuesFrom = run.request.Release.Spec.ValuesFrom
	request = withoutSchema(request)
	request.Values = c.values(run.view, u.Result.Values, request.Release, chartTexts)
	rendering := run.variant(request, c.known.input)
	failure := u.Result.Release.Failure
	if failure != nil && failure.Stage != helm.Schema && failure.Stage != helm.Load {
		c.hideFailure(cmp.Or(rendering.Release.Failure, &helm.Error{}).Message)
	}
	// A chart may refuse what is scrambled, and yet do without it.
	if rendering.Release.Chart == nil && u.Result.Release.Chart != nil {
		request.Values = object.Map(common(run.request.Values, request.Values))
		rendering = run.variant(request, func(placed Placed) *object.Object {
			if isSecret(placed.Object) {
				return nil
			}
			return c.known.input(placed)
		})
	}
	return c.withoutChartIdentity(rendering)
}

// values returns the shadow of a release's values.
func (c *shadowRenderer) values(
	v *view, values *Values, release *helmv2.HelmRelease, chartTexts func() []string,
) map[string]any {
	// A key in a Secret is public if the chart or the release spells it out.
	keys := sync.OnceValue(func() secrecy.Vocabulary {
		words := secrecy.Vocabulary{}
		for _, text := range chartTexts() {
			words.Learn(text)
		}
		if inline := release.Spec.Values; inline != nil {
			words.Learn(string(inline.Raw))
		}
		return words
	})
	merged, _, err := v.mergeValues(release, values.with(func(source ValuesSource) []byte {
		if source.isSecretDocument() {
			document, secrets := scrambleValues(source, func(key string) bool { return keys().Covers(key) })
			c.result.inputs = append(c.result.inputs, secrets...)
			return document
		}
		if _, known := source.Values[source.Key]; !known || source.isUnknownDocument {
			return nil
		}
		return []byte(c.known.value(source.Data, source.Key))
	}))
	if err != nil {
		inline := release.DeepCopy()
		inline.Spec.ValuesFrom = nil
		merged, _, _ = v.mergeValues(inline, nil) // Only a reference can fail.
	}
	c.public = append(c.public, func() []string {
		text, _ := object.EncodeJSON(merged) // They were decoded from YAML.
		return []string{string(text)}
	})
	return merged
}

// common returns the part of a release's values that is the same in their shadow.
func common(real, shadow any) any {
	realMap, isMap := real.(map[string]any)
	if !isMap {
		if reflect.DeepEqual(real, shadow) {
			return real
		}
		return nil
	}
	shared := map[string]any{}
	for key, value := range realMap {
		other, found := object.Get(shadow, key)
		if kept := common(value, other); found && (kept != nil || value == nil) {
			shared[key] = kept
		}
	}
	return shared
}

func (c *shadowRenderer) hideFailure(shadow string) {
	c.result.failure = secrecy.HideMessage(c.unit.Result.templateFailure(), shadow, func(word string) bool {
		failure := c.unit.Result.Release.Failure
		if failure != nil && failure.File != "" && strings.HasPrefix(word, failure.File+":") {
			return strings.Trim(word[len(failure.File):], ":0123456789") == ""
		}
		return c.result.isPublic(word)
	})
}

// withoutChartIdentity takes the chart's name and version out of a shadow, if a
// secret has chosen them. The shadow cannot be rendered from another chart.
func (c *shadowRenderer) withoutChartIdentity(rendering *Rendering) *Rendering {
	u := c.unit
	if u.Result.Release.Chart == nil {
		return rendering
	}
	var secrets []string
	name, version := c.known.secretChart(u)
	if name {
		secrets = append(secrets, u.Result.Release.Chart.ChartName)
	}
	if version {
		// Labels have _ for the + of a version.
		release, _, _ := strings.Cut(u.Result.Release.Chart.ChartVersion, "+")
		secrets = append(secrets, release)
	}
	if secrets == nil {
		return rendering
	}
	changed := &Rendering{}
	for _, o := range rendering.Objects {
		fields := o.Fields()
		for _, secret := range secrets {
			fields = secrecy.Without(fields, secret)
		}
		o, _ = object.New(fields) // They were decoded from JSON.
		changed.Objects = append(changed.Objects, o)
	}
	return changed
}
