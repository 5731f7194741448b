package gitrev

import (
	"io/fs"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/preflux/preflux/internal/memo"
)

// A Memory has the files that were last read from a working tree, so that a program which
// opens it after every edit reads only what has changed. The zero value is ready to use.
type Memory struct {
	last atomic.Pointer[memo.Map[string, workFile]]
}

// Remember has the working tree take unchanged files from a memory, and leave there what it reads.
// It must be called before any file is read.
func (r *Repository) Remember(m *Memory) { r.work.earlier = m.last.Swap(r.work.files) }

// settlingTime is longer than a tick of any file system's clock. A file that was read sooner after
// an edit may have been edited again, and still have the same time.
const settlingTime = 3 * time.Second

// readEarlier returns a file from the memory, if all that the system says of it is as it was. That is also
// how git add tells that a file has not changed.
func (w *workTree) readEarlier(name string, e entry) (workFile, bool) {
	if w.earlier == nil || e.info == nil {
		return workFile{}, false
	}
	file, found := w.earlier.Find(name)
	isSame := found && file.isSettled && file.from.id == e.id && reflect.DeepEqual(file.from.info.Sys(), e.info.Sys())
	return file, isSame
}

func isSettled(info fs.FileInfo, moment time.Time) bool {
	return info != nil && moment.Sub(info.ModTime()) > settlingTime
}
