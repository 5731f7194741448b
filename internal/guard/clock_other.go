//go:build !(linux || darwin || freebsd)

package guard

import "time"

var start = time.Now()

// threadTime returns elapsed time, for want of a thread's own clock.
func threadTime() time.Duration { return time.Since(start) }
