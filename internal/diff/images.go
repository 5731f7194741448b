package diff

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var (
	// anyReference fits what a container's image field may hold.
	anyReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@[a-z0-9]+:[\w-]+)?$`)
	})
	// fullReference has a registry and a version, so it is an image wherever it stands.
	fullReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:--?[\w.-]+=)?((?:[a-z0-9-]+\.)+[a-z]+(?::\d+)?/[a-z0-9][a-z0-9._/-]*` +
			`(?::(?:latest|[\w.-]*\d[\w.-]*)|(?::[\w.-]+)?@sha256:[0-9a-f]{64}))$`)
	})
)

// Images returns the container images that an object names: those of its
// containers, those in a custom resource's image fields, and full references in
// an operator's arguments and settings. Each maps to how it may be shown.
func Images(o *object.Object, shadow *secrecy.Shadow) map[string]string {
	// What Flux's own objects say of images shows in what they render.
	group := o.Group()
	if o.IsCRD() || o.Is("", "Secret") || strings.HasSuffix(group, ".toolkit.fluxcd.io") ||
		group == "fluxcd.controlplane.io" ||
		!o.Contains("mage") && !o.Contains("IMAGE") {
		return nil
	}
	images, fields := imageSet{}, o.Fields()
	shown := fields
	if shadow != nil || o.Contains("ecret") {
		shown = shadow.Hide(fields).Fields
	}
	images.walk("", "", fields, shown)
	return images
}

type imageSet map[string]string

// walk looks at the value of a key, which is itself under parent.
func (s imageSet) walk(parent, key string, value, shown any) {
	if key == "metadata" || key == "status" {
		return
	}
	named := key == "image" || key == "imageName" || strings.HasSuffix(key, "Image")
	switch value := value.(type) {
	case map[string]any:
		if named {
			s.add(joinImage(value), joinImage(object.Map(shown)))
		}
		for inner, field := range value {
			s.walk(key, inner, field, object.Map(shown)[inner])
		}
	case []any:
		for i, item := range value {
			shownItem, _ := object.Get(shown, strconv.Itoa(i))
			s.walk(parent, key, item, shownItem)
		}
	case string:
		certain := key == "image" && strings.HasSuffix(parent, "ontainers") || key == "reference" && parent == "image"
		switch {
		case certain || named && strings.ContainsAny(value, ":/"):
			s.add(value, object.String(shown))
		case len(value) < 512 && strings.Contains(value, "/") && strings.Contains(value, ":"):
			if match := fullReference().FindStringSubmatch(value); match != nil {
				flag := strings.TrimSuffix(value, match[1])
				s.add(match[1], strings.TrimPrefix(object.String(shown), flag))
			}
		}
	}
}

// add keeps an image hidden if any field has it from a secret.
func (s imageSet) add(reference, shown string) {
	if earlier, found := s[reference]; anyReference().MatchString(reference) && (!found || earlier == reference) {
		s[reference] = cmp.Or(shown, secrecy.Hidden)
	}
}

// joinImage reads an image that is spelt out as in a chart's values.
func joinImage(parts map[string]any) string {
	reference, digest := object.String(parts, "repository"), object.String(parts, "digest")
	tag := cmp.Or(object.String(parts, "tag"), object.String(parts, "version"))
	if reference == "" || tag == "" && digest == "" {
		return ""
	}
	if registry := object.String(parts, "registry"); registry != "" {
		reference = registry + "/" + reference
	}
	if tag != "" {
		reference += ":" + tag
	}
	if digest != "" {
		reference += "@" + digest
	}
	return reference
}

// imageChanges compares unit by unit, so that renaming a workload changes no
// image. The pairs of one unit are together.
func (c *comparer) imageChanges(pairs []pair) (changes []result.ImageChange) {
	for len(pairs) > 0 {
		unit := pairs[0].latest().unit.ID
		count := slices.IndexFunc(pairs, func(p pair) bool { return p.latest().unit.ID != unit })
		if count < 0 {
			count = len(pairs)
		}
		var before, after []string
		shown := imageSet{}
		for _, p := range pairs[:count] {
			oldImages, newImages := imagesOf(p.old, shown), imagesOf(p.new, shown)
			before = append(before, without(oldImages, newImages)...)
			after = append(after, without(newImages, oldImages)...)
		}
		for _, versions := range pairImages(without(before, after), without(after, before)) {
			changes = append(changes, result.ImageChange{
				Cluster: c.cluster, Unit: unit.String(), Old: shown[versions[0]], New: shown[versions[1]],
			})
		}
		pairs = pairs[count:]
	}
	return changes
}

// imagesOf returns an object's images, and notes how each may be shown.
func imagesOf(o owned, shown imageSet) (images []string) {
	if o.Object == nil {
		return nil
	}
	for image, public := range Images(o.Object, o.shadow()) {
		images = append(images, image)
		shown.add(image, public)
	}
	return images
}

// without returns the images that are not among others, sorted and each once.
func without(images, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(images))), func(image string) bool {
		_, found := slices.BinarySearch(others, image)
		return found
	})
}

// pairImages matches old and new images by their repository.
func pairImages(before, after []string) (pairs [][2]string) {
	for _, image := range after {
		replaced := ""
		if i := slices.IndexFunc(before, func(old string) bool {
			return result.ImageRepository(old) == result.ImageRepository(image)
		}); i >= 0 {
			replaced = before[i]
			before = slices.Delete(before, i, i+1)
		}
		pairs = append(pairs, [2]string{replaced, image})
	}
	for _, image := range before {
		pairs = append(pairs, [2]string{image, ""})
	}
	return pairs
}
