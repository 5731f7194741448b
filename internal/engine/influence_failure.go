package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/object"
)

// mostFailureProbes bounds the renders that look for the value behind a failure. Each halving takes up to two.
const mostFailureProbes = 2 * mostProbes

// ValueBehindFailure returns a value, or an item of a list, without which the chart gets past its failure. It
// returns nil if it finds none, and renders nothing unless a template has failed or printed a bad manifest.
func (u *Unit) ValueBehindFailure() object.Path {
	failure := u.Result.Release.Failure
	if u.Result.release == nil || failure == nil || failure.Stage != helm.Template && failure.Stage != helm.Manifest {
		return nil
	}
	found, _ := Remember(u.cluster.Run, u, "value behind the failure", func() (object.Path, error) {
		probesLeft := mostFailureProbes
		try := func(edits ...ValueEdit) outcome {
			if probesLeft == 0 {
				return failsAlike
			}
			probesLeft--
			return outcomeOf(u.renderEdited(edits...), failure)
		}
		value, _, found := culprit(u.suspectsOf(failure), nil, func(edits []ValueEdit) outcome { return try(edits...) })
		if !found {
			return nil, nil
		}
		list := object.List(u.Result.Values.Merged, value.Path...)
		items := make([]int, len(list))
		for i := range items {
			items[i] = i
		}
		item, _, found := culprit(items, nil, func(removed []int) outcome {
			return try(ValueEdit{value.Path, withoutItems(list, removed)})
		})
		if found {
			return value.Path.Index(item), nil
		}
		return value.Path, nil
	})
	return found
}

// An outcome is what becomes of a chart's failure with other values.
type outcome uint8

const (
	failsAlike outcome = iota
	getsPast
	// failsOtherwise may hide either of the others, as when a required value has been taken away.
	failsOtherwise
)

func outcomeOf(other *Rendering, failure *helm.Error) outcome {
	next := other.Release.Failure
	switch {
	case next == nil && other.Release.Chart != nil:
		return getsPast
	case next == nil || next.Stage == helm.Limit:
		return failsOtherwise
	case next.Stage > failure.Stage:
		return getsPast
	case next.Stage != failure.Stage || next.File != failure.File:
		return failsOtherwise
	case next.Line == failure.Line || next.Line == 0 || failure.Line == 0:
		return failsAlike
	case next.Line > failure.Line && !strings.Contains(next.File, "/_"): // Helpers run in any order.
		return getsPast
	}
	return failsOtherwise
}

// culprit finds, by halves, the first of the suspects whose removal gets the chart past its failure. Those that
// are cleared stay removed, so that two faulty values do not hide each other. whole is the outcome without them all.
func culprit[T any](suspects, cleared []T, without func([]T) outcome) (_ T, whole outcome, found bool) {
	var none T
	if len(suspects) == 0 {
		return none, failsAlike, false
	}
	whole = without(slices.Concat(cleared, suspects))
	if whole == failsAlike || len(suspects) == 1 {
		return suspects[0], whole, whole == getsPast
	}
	first, second := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	one, withoutFirst, found := culprit(first, cleared, without)
	if found {
		return one, whole, true
	}
	if withoutFirst == failsAlike {
		cleared = slices.Concat(cleared, first)
	}
	one, _, found = culprit(second, cleared, without)
	return one, whole, found
}

// suspectsOf returns the removal of each value, the likeliest cause of a failure first. Switches come last,
// since turning off the part of a chart that fails says the least.
func (u *Unit) suspectsOf(failure *helm.Error) []ValueEdit {
	near := u.Result.release.contents()().ValuesNear(failure.File, failure.Line)
	specialInYAML := regexp.MustCompile(`[^\w./-]`)
	type suspect struct {
		removal        ValueEdit
		rank, distance int
	}
	var suspects []suspect
	for _, removal := range removals(nil, u.Result.Values.Merged) {
		one := suspect{removal: removal, distance: slices.IndexFunc(near, removal.Path.HasPrefix)}
		if one.distance < 0 {
			one.distance = len(near)
		}
		value, _ := object.Get(u.Result.Values.Merged, removal.Path...)
		if _, isSwitch := value.(bool); isSwitch {
			one.rank = 1
		} else if failure.Stage == helm.Manifest && specialInYAML.MatchString(object.String(value)) {
			one.rank = -1
		}
		suspects = append(suspects, one)
	}
	slices.SortStableFunc(suspects, func(a, b suspect) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.distance, b.distance))
	})
	var edits []ValueEdit
	for _, one := range suspects {
		edits = append(edits, one.removal)
	}
	return edits
}

// withoutItems returns a list without the items at some indexes, which are sorted.
func withoutItems(list []any, removed []int) []any {
	kept := []any{}
	for i, item := range list {
		if _, isRemoved := slices.BinarySearch(removed, i); !isRemoved {
			kept = append(kept, item)
		}
	}
	return kept
}
