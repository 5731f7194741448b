package collector

import "testing"

func TestTheRoomIsFixedUntilTheHeapIsLarge(t *testing.T) {
	const mebibyte = 1 << 20
	for live, want := range map[uint64]int{0: 2500, 50 * mebibyte: 200, 100 * mebibyte: 100, 4000 * mebibyte: 50} {
		if got := percentFor(100*mebibyte, live); got != want {
			t.Errorf("with %d live bytes: got %d%%, want %d%%", live, got, want)
		}
	}
}

func TestTheRoomGrowsUpToItsBound(t *testing.T) {
	room := uint64(firstRoom)
	for range 100 {
		if next := nextRoom(room); next < room {
			t.Fatalf("it shrinks from %d to %d", room, next)
		}
		room = nextRoom(room)
	}
	if room != mostRoom {
		t.Errorf("it ends at %d", room)
	}
}
