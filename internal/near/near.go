// Package near finds the name that someone probably meant.
package near

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Typo returns the candidate that is a slip of the fingers away from name, or "".
// Names that differ only in a number are taken to be meant.
func Typo(name string, candidates []string) string {
	// One wrong letter makes another word of a short name, but two swapped ones do not.
	const mostSlips, lettersPerSlip = 2, 4
	allowed := min(mostSlips, len(name)/lettersPerSlip)

	best, least, lower := "", mostSlips+1, strings.ToLower(name)
	for _, candidate := range candidates {
		lengthGap := max(len(candidate)-len(name), len(name)-len(candidate))
		if candidate == name || lengthGap > allowed {
			continue
		}
		slips := levenshtein.ComputeDistance(lower, strings.ToLower(candidate))
		isNear := slips <= allowed
		if len(name) > 2 && swapped(name, candidate) {
			slips, isNear = 1, true
		}
		if isNear && slips < least && strings.Map(notDigit, name) != strings.Map(notDigit, candidate) {
			best, least = candidate, slips
		}
	}
	return best
}

func notDigit(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}

// swapped reports whether two names differ only in the order of two neighbours.
func swapped(a, b string) bool {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return len(a) == len(b) && i+1 < len(a) && a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
}

// List writes the first few of the names that there are, for a hint to offer.
func List(names []string) string {
	const mostShown = 10
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > mostShown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostShown], ", "), len(names)-mostShown)
	}
	return strings.Join(names, ", ")
}
