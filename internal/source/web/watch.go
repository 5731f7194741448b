package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/preflux/preflux/internal/limit"
)

// A Watch is a context that ends when a download makes no progress.
type Watch struct {
	context.Context
	limits limit.Limits
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

// ErrStalled is in the cause of a [Watch] that ran out.
var ErrStalled = errors.New("stalled")

// NewWatch starts a watch. The caller must stop it.
func NewWatch(ctx context.Context, limits limit.Limits) *Watch {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limits.Stall, func() {
		cancel(fmt.Errorf("%w: %w", ErrStalled, &limit.Error{
			What: fmt.Sprintf("nothing arrived for %v", limits.Stall), Flag: "max-stall",
		}))
	})
	return &Watch{ctx, limits, timer, cancel}
}

// Progress restarts the clock.
func (w *Watch) Progress() { w.timer.Reset(w.limits.Stall) }

// Exceed ends the watch because the download is too large.
func (w *Watch) Exceed() { w.cancel(TooLarge(w.limits)) }

// Stop ends the watch.
func (w *Watch) Stop() {
	w.timer.Stop()
	w.cancel(nil)
}

// Reader returns r, counting what is read as progress and failing once it has
// given more than a download may hold.
func (w *Watch) Reader(r io.Reader) io.Reader { return &watched{r, w, w.limits.ArchiveSize} }

// ReadAll reads r through [Watch.Reader]. A negative size is an unknown one.
func (w *Watch) ReadAll(r io.Reader, size int64) ([]byte, error) {
	switch {
	case size < 0:
		return io.ReadAll(w.Reader(r))
	case size > w.limits.ArchiveSize:
		return nil, TooLarge(w.limits)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(w.Reader(r), data)
	return data, err
}

// TooLarge returns the error for a download that is past the limit.
func TooLarge(limits limit.Limits) error {
	return &limit.Error{
		What: "the download is larger than " + limit.Bytes(limits.ArchiveSize), Flag: "max-archive-size",
	}
}

type watched struct {
	from  io.Reader
	watch *Watch
	left  int64
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.from.Read(p)
	w.watch.Progress()
	w.left -= int64(n)
	if w.left < 0 {
		w.watch.Exceed()
		return 0, TooLarge(w.watch.limits)
	}
	return n, err
}

type listingKey struct{}

// Listing returns a context whose requests count as one download. It bounds a list
// that a library reads page by page, for as long as the server offers another.
func Listing(ctx context.Context) context.Context {
	return context.WithValue(ctx, listingKey{}, new(atomic.Int64))
}

func chargePage(ctx context.Context, size int64, limits limit.Limits) error {
	const smallestPage = 16 << 10 // so that an endless list of empty pages ends soon
	total, isListing := ctx.Value(listingKey{}).(*atomic.Int64)
	if isListing && total.Add(max(size, smallestPage)) > limits.ArchiveSize {
		return TooLarge(limits)
	}
	return nil
}
