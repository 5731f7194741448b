package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/preflux/preflux/internal/near"
)

// parseVersion returns nil for what Flux does not take for a version, which
// includes "1.2".
func parseVersion(text string) *semver.Version {
	if strings.Count(text, ".") < 2 {
		return nil
	}
	version, _ := semver.NewVersion(text)
	return version
}

// highest returns the highest of the versions in a range, the last among
// equals. Subject says what they are versions of, and field gives the range.
func highest(versions []string, within, subject, field string) (string, error) {
	constraint, err := semver.NewConstraint(within)
	if err != nil {
		return "", mistake(field, "%s: %q is neither a version nor a range of versions", subject, within).
			withHint(nearest("version", within, versions))
	}
	var best *semver.Version
	for _, text := range versions {
		if version := parseVersion(text); version != nil && constraint.Check(version) &&
			(best == nil || !version.LessThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", mistake(field, "%s has no version that matches %s", subject, within).
			withHint(nearest("version", within, versions))
	}
	return best.Original(), nil
}

// nearest returns a hint that names the candidate most like want, or "". Noun
// says what they are.
func nearest(noun, want string, candidates []string) string {
	if version := nearestVersion(want, candidates); version != "" {
		return fmt.Sprintf("the nearest %s is %s", noun, version)
	}
	if len(candidates) == 1 {
		return fmt.Sprintf("the only %s is %s", noun, candidates[0])
	}
	if meant := near.Typo(want, slices.Sorted(slices.Values(candidates))); meant != "" {
		return fmt.Sprintf("the nearest %s is %s", noun, meant)
	}
	if version := nearestVersion("999999999", candidates); version != "" {
		return fmt.Sprintf("the highest %s is %s", noun, version)
	}
	if len(candidates) > 0 {
		return "use one that it has: " + near.List(candidates)
	}
	return ""
}

// nearestVersion returns the highest release up to want, or else the lowest.
func nearestVersion(want string, candidates []string) string {
	target, err := semver.NewVersion(strings.TrimLeft(want, "=^~<> "))
	if err != nil {
		return ""
	}
	var versions []*semver.Version
	for _, candidate := range candidates {
		if version := parseVersion(candidate); version != nil &&
			(version.Prerelease() == "" || target.Prerelease() != "") {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return ""
	}
	slices.SortStableFunc(versions, (*semver.Version).Compare)
	i, found := slices.BinarySearchFunc(versions, target, (*semver.Version).Compare)
	if !found {
		i = max(i-1, 0)
	}
	return versions[i].Original()
}
