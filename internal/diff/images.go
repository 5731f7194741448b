package diff

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/object"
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

// Images returns the container images that an object names, sorted: those of its
// containers, those in a custom resource's image fields, and full references in
// an operator's arguments and settings.
func Images(o *object.Object) []string {
	// What Flux's own objects say of images shows in what they render.
	group := o.Group()
	if o.IsCRD() || o.Is("", "Secret") || strings.HasSuffix(group, ".toolkit.fluxcd.io") || group == "fluxcd.controlplane.io" ||
		!o.Contains("mage") && !o.Contains("IMAGE") {
		return nil
	}
	var images imageList
	images.walk("", "", o.Fields())
	slices.Sort(images)
	return slices.Compact(images)
}

type imageList []string

// walk looks at the value of a key, which is itself under parent.
func (l *imageList) walk(parent, key string, value any) {
	if key == "metadata" || key == "status" {
		return
	}
	named := key == "image" || key == "imageName" || strings.HasSuffix(key, "Image")
	switch value := value.(type) {
	case map[string]any:
		if named {
			l.addParts(value)
		}
		for inner, field := range value {
			l.walk(key, inner, field)
		}
	case []any:
		for _, item := range value {
			l.walk(parent, key, item)
		}
	case string:
		certain := key == "image" && strings.HasSuffix(parent, "ontainers") || key == "reference" && parent == "image"
		switch {
		case certain || named && strings.ContainsAny(value, ":/"):
			l.add(value)
		case len(value) < 512 && strings.Contains(value, "/") && strings.Contains(value, ":"):
			if match := fullReference().FindStringSubmatch(value); match != nil {
				l.add(match[1])
			}
		}
	}
}

func (l *imageList) add(reference string) {
	if anyReference().MatchString(reference) {
		*l = append(*l, reference)
	}
}

// addParts reads an image that is spelt out as in a chart's values.
func (l *imageList) addParts(parts map[string]any) {
	reference, digest := object.String(parts, "repository"), object.String(parts, "digest")
	tag := cmp.Or(object.String(parts, "tag"), object.String(parts, "version"))
	if reference == "" || tag == "" && digest == "" {
		return
	}
	if registry := object.String(parts, "registry"); registry != "" {
		reference = registry + "/" + reference
	}
	if tag != "" {
		reference = fmt.Sprintf("%s:%s", reference, tag)
	}
	if digest != "" {
		reference += "@" + digest
	}
	l.add(reference)
}

// Repository returns an image's reference without its tag and digest.
func Repository(image string) string {
	name, _, _ := strings.Cut(image, "@")
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		return name[:colon]
	}
	return name
}

// imageChanges compares unit by unit, so that renaming a workload changes no
// image. The pairs of one unit are together.
func (c *comparer) imageChanges(pairs []pair) (changes []ImageChange) {
	for len(pairs) > 0 {
		unit := pairs[0].latest().unit.ID
		count := slices.IndexFunc(pairs, func(p pair) bool { return p.latest().unit.ID != unit })
		if count < 0 {
			count = len(pairs)
		}
		var before, after []string
		masked := map[string]string{}
		for _, p := range pairs[:count] {
			oldImages, newImages := imagesOf(p.old), imagesOf(p.new)
			before, after = append(before, without(oldImages, newImages)...), append(after, without(newImages, oldImages)...)
			for _, image := range slices.Concat(oldImages, newImages) {
				masked[image] = c.masker(p).Text(image)
			}
		}
		for _, versions := range pairImages(without(before, after), without(after, before)) {
			changes = append(changes, ImageChange{c.cluster, unitName(c.masker(pairs[0]), unit), masked[versions[0]], masked[versions[1]]})
		}
		pairs = pairs[count:]
	}
	return changes
}

func imagesOf(o owned) []string {
	if o.Object == nil {
		return nil
	}
	return Images(o.Object)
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
		if i := slices.IndexFunc(before, func(old string) bool { return Repository(old) == Repository(image) }); i >= 0 {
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
