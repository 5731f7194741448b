package object

import (
	"regexp"
	"strings"
)

// StandInPrefix begins every stand-in.
const StandInPrefix = "unknown--"

var (
	notInLabel     = regexp.MustCompile(`[^a-z0-9]+`)
	standInPattern = regexp.MustCompile(StandInPrefix + `([a-z0-9]+(?:-[a-z0-9]+)*)`)
)

// StandIn returns the text that is rendered in place of the unknown value of a
// variable or key. It is a valid DNS label, with room for a prefix or suffix.
func StandIn(name string) string {
	const longest = 30
	label := notInLabel.ReplaceAllString(strings.ToLower(name), "-")
	if label = strings.Trim(label[:min(len(label), longest)], "-"); label == "" {
		label = "value"
	}
	return StandInPrefix + label
}

// HasStandIn reports whether text holds a stand-in.
func HasStandIn(text string) bool { return strings.Contains(text, StandInPrefix) }

// StandIns returns the stand-ins in text.
func StandIns(text string) []string { return standInPattern.FindAllString(text, -1) }

// IsStandIn reports whether text is one stand-in and nothing else.
func IsStandIn(text string) bool { return text != "" && standInPattern.FindString(text) == text }
