package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/result"
)

// choices returns the values of a field that has a fixed set, by its check tag.
func choices(tag string) (noun string, values []string) {
	switch tag {
	case "severity":
		return "severity", []string{string(result.Error), string(result.Warning)}
	case "level":
		return "severity", []string{string(result.Error), string(result.Warning), check.Off}
	case "substitution":
		return "substitution", []string{"flux", "typed"}
	case "rule":
		return "rule", check.RuleNames()
	case "externalKind":
		return "kind", append([]string{"ConfigMap", "Secret", "Namespace"}, flux.SourceKinds()...)
	}
	return "", nil
}

// checkValue holds a string to its field's check tag.
func checkValue(tag, value string) error {
	if noun, values := choices(tag); values != nil {
		return oneOf(noun, value, values)
	}
	switch tag {
	case "path":
		return checkPath(value)
	case "pathGlob":
		if err := checkPath(value); err != nil {
			return err
		}
		return checkGlob(value)
	case "unitGlob":
		if strings.Count(value, "/") < 2 && !strings.Contains(value, "**") {
			return fmt.Errorf("%q can match no unit; write KIND/NAMESPACE/NAME, with * for any part", value)
		}
		return checkGlob(value)
	case "objectGlob":
		if !strings.Contains(value, "/") && !strings.Contains(value, "**") {
			return fmt.Errorf("%q can match no object; write KIND/NAMESPACE/NAME, or KIND/NAME if it has no namespace",
				value)
		}
		return checkGlob(value)
	case "glob":
		return checkGlob(value)
	case "mirror":
		return CheckMirror(value)
	case "fluxVersion":
		return flux.CheckVersion(value)
	case "source":
		parts := strings.Split(value, "/")
		if len(parts) != 3 || slices.Contains(parts, "") {
			return fmt.Errorf("%q must be KIND/NAMESPACE/NAME, as in GitRepository/flux-system/apps", value)
		}
		return oneOf("kind of source", parts[0], flux.SourceKinds())
	case "kubeVersion":
		if parsed, err := version.ParseGeneric(value); err != nil || parsed.Major() != 1 {
			return fmt.Errorf("%q is not a version of Kubernetes, such as 1.34 or v1.34.3", value)
		}
	}
	return nil
}

// checkPath gives the same verdict on every operating system.
func checkPath(name string) error {
	switch {
	case path.IsAbs(name) || strings.HasPrefix(name, "~/") || len(name) > 1 && name[1] == ':':
		return fmt.Errorf("the path %q is absolute; write it from the top of the repository", name)
	case strings.Contains(name, `\`):
		return fmt.Errorf("the path %q has a backslash; separate its parts with /", name)
	case !fs.ValidPath(path.Clean(name)):
		return fmt.Errorf("the path %q leaves the repository; only a flag can name such a path", name)
	case path.Clean(name) == "-":
		return fmt.Errorf("the path %q is standard input; only a flag can name that", name)
	}
	return nil
}

func checkGlob(glob string) error {
	if !doublestar.ValidatePattern(glob) {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	return nil
}

func oneOf(noun, value string, values []string) error {
	if slices.Contains(values, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q%s", noun, value, suggestion(value, values))
}

// suggestion ends a message with the candidate that a word is likely a slip
// for, or else with all of them.
func suggestion(word string, candidates []string) string {
	best := near.Typo(word, candidates)
	if best == "" {
		return "; use one of " + strings.Join(candidates, ", ")
	}
	return "; did you mean " + best + "?"
}

// mirrorPart is a host, with or without a scheme before it and a path after it.
var mirrorPart = regexp.MustCompile(`^([a-z]+://)?([\w-]+@)?[\w.\[\]:-]+(/[^\s?#]*)?$`)

// CheckMirror checks either side of a mirror. The error does not quote it, as it may hold a password.
func CheckMirror(start string) error {
	if !mirrorPart.MatchString(start) || strings.HasSuffix(start, "://") {
		return errors.New("each side of a mirror is the start of a URL, such as https://github.com or " +
			"ghcr.io/org, without a password")
	}
	return nil
}
