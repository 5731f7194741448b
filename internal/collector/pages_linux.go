package collector

import (
	"runtime"
	"runtime/debug"
	"syscall"
)

// hugeHeap is how much of the heap gets huge pages. Few runs need more.
const hugeHeap = 320 << 20

// useHugePages asks Linux for huge pages under the heap, which many distributions give only on request.
// That saves an eighth of a run's time in a virtual machine, where a page fault is slow.
//
// Go has no setting for it. But Go maps its heap once and then reuses it, so the advice is given for
// one large allocation, which is never touched and is freed at once.
func useHugePages() {
	if !hasRoomFor(2 * hugeHeap) {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // One collection is enough.

	_ = syscall.Madvise(make([]byte, hugeHeap), syscall.MADV_HUGEPAGE) // A kernel may do without.
	runtime.GC()
}

// hasRoomFor asks whether so much memory can be mapped. Under ulimit or on a small machine it may not be,
// and an allocation that fails ends the program.
func hasRoomFor(size int) bool {
	mapped, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return err == nil && syscall.Munmap(mapped) == nil
}
