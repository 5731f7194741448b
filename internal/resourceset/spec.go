package resourceset

import (
	"fmt"

	"github.com/preflux/preflux/object"
)

// checkSpec holds a ResourceSet to the rules of its CRD that decide what is
// rendered. The CRD itself is seldom in the repository.
func checkSpec(spec map[string]any, placeholders object.Placeholders) error {
	refuse := func(at object.Path, format string, args ...any) error {
		return &Error{Field: object.Path{"spec"}.Child(at...), Message: fmt.Sprintf(format, args...)}
	}
	steps := object.List(spec, "steps")
	hasOwn := spec["resources"] != nil || spec["resourcesTemplate"] != nil
	switch {
	case spec["steps"] == nil && !hasOwn:
		return refuse(nil, "a ResourceSet needs resources, a resourcesTemplate or steps")
	case spec["steps"] != nil && hasOwn:
		return refuse(object.Path{"steps"},
			"a ResourceSet with steps cannot also have resources or a resourcesTemplate")
	case spec["steps"] != nil && (len(steps) == 0 || len(steps) > mostSteps):
		return refuse(object.Path{"steps"}, "there must be from 1 to %d steps", mostSteps)
	}
	named := map[string]bool{}
	for i, step := range steps {
		at, name := object.Path{"steps"}.Index(i), object.String(step, "name")
		switch {
		case name == "":
			return refuse(at, "a step needs a name")
		case named[name]:
			return refuse(at.Child("name"), "an earlier step is named %s too", name)
		case len(object.List(step, "resources")) == 0 && object.String(step, "resourcesTemplate") == "":
			return refuse(at, "step %s has neither resources nor a resourcesTemplate", name)
		}
		named[name] = true
	}
	for i, reference := range object.List(spec, "inputsFrom") {
		if fields := object.Map(reference); fields["name"] != nil && fields["selector"] != nil {
			return refuse(object.Path{"inputsFrom"}.Index(i), "a reference cannot have both a name and a selector")
		}
	}
	strategy := object.Map(spec, "inputStrategy")
	name := object.String(strategy, "name")
	switch {
	case spec["inputStrategy"] == nil || name == "Permute" || placeholders.In(name):
	case name != "Flatten":
		return refuse(object.Path{"inputStrategy"}, "the name must be Flatten or Permute, not %q", name)
	case strategy["includeEmptyProviders"] != nil:
		return refuse(object.Path{"inputStrategy", "includeEmptyProviders"}, "only the strategy Permute has this field")
	}
	return nil
}

const mostSteps = 20
