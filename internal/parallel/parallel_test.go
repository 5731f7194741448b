package parallel_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/preflux/preflux/internal/parallel"
)

func TestEachIndexIsWorkedOnOnce(t *testing.T) {
	for _, count := range []int{0, 1, 15, 16, 1000} {
		calls := make([]int, count)
		parallel.Each(count, func(i int) { calls[i]++ })
		if i := slices.IndexFunc(calls, func(n int) bool { return n != 1 }); i >= 0 {
			t.Errorf("of %d indexes, %d had %d calls", count, i, calls[i])
		}
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	var running atomic.Int64
	defer func() {
		if cause := recover(); cause != "broken" || running.Load() != 0 {
			t.Errorf("recovered %v with %d calls under way, want the panic and none", cause, running.Load())
		}
	}()
	parallel.Each(1000, func(int) {
		running.Add(1)
		defer running.Add(-1)
		panic("broken")
	})
}
