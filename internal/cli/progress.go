package cli

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// showProgress keeps one line up to date on a terminal, once the work has taken
// long enough for someone to wonder.
func (a *app) showProgress() (update func(found, finished int), stop func()) {
	width := terminalWidth(a.Err)
	if a.noProgress || width == 0 || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	var found, finished atomic.Int64
	var group sync.WaitGroup
	start, stopped := time.Now(), make(chan struct{})
	group.Go(func() {
		const erase = "\r\x1b[K"
		for pause, shown := 400*time.Millisecond, false; ; pause, shown = 100*time.Millisecond, true {
			select {
			case <-stopped:
				if shown {
					_, _ = fmt.Fprint(a.Err, erase)
				}
				return
			case <-time.After(pause):
			}
			line := fmt.Sprintf("rendering %d/%d, %.0f s", finished.Load(), found.Load(), time.Since(start).Seconds())
			_, _ = fmt.Fprint(a.Err, erase+line[:min(len(line), width-1)])
		}
	})
	update = func(more, done int) {
		found.Add(int64(more))
		finished.Add(int64(done))
	}
	return update, func() {
		close(stopped)
		group.Wait()
	}
}
