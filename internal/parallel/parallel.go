// Package parallel spreads one piece of work over all cores. It is for the large unit that a run would
// otherwise wait for with the other cores idle.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work for every index below count, and returns when all calls have. If one panics, Each
// panics in its caller's goroutine, so that whatever guards the caller guards the work too.
func Each(count int, work func(i int)) {
	var next atomic.Int64
	var panicked atomic.Pointer[any]
	take := func() {
		defer func() {
			if cause := recover(); cause != nil {
				panicked.Store(&cause)
			}
		}()
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			work(i)
		}
	}
	var helpers sync.WaitGroup
	for range min(count/fewestForCore, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(take)
	}
	take()
	helpers.Wait()
	if cause := panicked.Load(); cause != nil {
		panic(*cause)
	}
}

// fewestForCore is how many calls make up for a new goroutine, whose stack has to grow first.
const fewestForCore = 8
