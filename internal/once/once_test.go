package once

import (
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachKeyIsComputedOnce(t *testing.T) {
	var squares Map[int, int]
	var calls atomic.Int32
	var all sync.WaitGroup
	for i := range 40 {
		all.Go(func() {
			key := i % 4
			if got := squares.Get(key, func() int { calls.Add(1); return key * key }); got != key*key {
				t.Errorf("%d: got %d", key, got)
			}
		})
	}
	if all.Wait(); calls.Load() != 4 {
		t.Errorf("got %d calls, want 4", calls.Load())
	}
}
