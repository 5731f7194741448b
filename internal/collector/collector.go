// Package collector tunes the heap and the garbage collector for the command. Importing it is enough.
//
// It imports little, so Go initialises it before most libraries. Those would otherwise
// have the collector run three times while they start.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow by a fixed room between collections, and in proportion only once it is
// large. A run that renders holds little and allocates much, and by default would spend a third
// of its time collecting. The room grows with each collection, so that a short run stays small.
const (
	firstRoom    = 80 << 20
	usualRoom    = 104 << 20
	mostRoom     = 224 << 20
	leastPercent = 50
)

func init() {
	if os.Getenv("GOGC") == "" {
		useHugePages()
		adjust(firstRoom)
	}
}

func adjust(room uint64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(room, live[0].Value.Uint64()))
	runtime.AddCleanup(new(*int), adjust, nextRoom(room)) // It runs after the next collection.
}

// nextRoom grows quickly up to the usual room, and then slowly.
func nextRoom(room uint64) uint64 {
	if room < usualRoom {
		return min(room+16<<20, usualRoom)
	}
	return min(room+8<<20, mostRoom)
}

// percentFor returns the GOGC that gives a live heap so much room.
func percentFor(room, live uint64) int {
	// The runtime scales its least heap by GOGC too.
	const leastHeap = 4 << 20
	return max(leastPercent, int(100*room/max(live, leastHeap))) //nolint:gosec // It is at most a few thousand.
}
