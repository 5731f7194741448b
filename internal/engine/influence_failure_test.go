package engine

import (
	"slices"
	"testing"
)

func TestCulpritIsFoundWithinTheBound(t *testing.T) {
	suspects := make([]int, 4096)
	for i := range suspects {
		suspects[i] = i
	}
	for _, guilty := range []int{0, 1, 2047, 3000, 4095} {
		probes := 0
		got, _, found := culprit(suspects, nil, func(removed []int) outcome {
			probes++
			if slices.Contains(removed, guilty) {
				return getsPast
			}
			return failsAlike
		})
		if !found || got != guilty || probes > mostFailureProbes {
			t.Errorf("for %d, got %d (found: %t) after %d probes", guilty, got, found, probes)
		}
	}
}
