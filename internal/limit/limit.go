// Package limit bounds the work that a repository or a chart can ask for.
package limit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/preflux/preflux/option"
)

// Limits are the bounds of a run.
type Limits option.Limits

// OrDefault returns l with the default in place of each zero.
func (l Limits) OrDefault() Limits {
	return Limits{
		FileSize:      cmp.Or(l.FileSize, 64<<20),
		ArchiveSize:   cmp.Or(l.ArchiveSize, 100<<20),
		Nesting:       cmp.Or(l.Nesting, 1000),
		Nodes:         cmp.Or(l.Nodes, 1_000_000),
		RenderTime:    cmp.Or(l.RenderTime, 10*time.Second),
		RenderMemory:  cmp.Or(l.RenderMemory, 1<<30),
		TemplateDepth: cmp.Or(l.TemplateDepth, 100),
		Generations:   cmp.Or(l.Generations, 12),
		Units:         cmp.Or(l.Units, 20_000),
		Stall:         cmp.Or(l.Stall, 60*time.Second),
	}
}

// Default returns the default limits.
func Default() Limits { return Limits{}.OrDefault() }

// An Error says that something is past a limit.
type Error struct {
	What string // such as "a.yaml is larger than 64 MiB"
	Flag string // the flag that raises the limit, without dashes in front
}

func (e *Error) Error() string { return fmt.Sprintf("%s (raise the limit with --%s)", e.What, e.Flag) }

// CheckFile refuses a file that is too large.
func (l Limits) CheckFile(name string, size int64) error {
	if size > l.FileSize {
		return &Error{What: fmt.Sprintf("%s is larger than %s", name, Bytes(l.FileSize)), Flag: "max-file-size"}
	}
	return nil
}

// Bytes writes a size for people.
func Bytes(size int64) string {
	if size >= 1<<20 {
		return fmt.Sprintf("%.4g MiB", float64(size)/(1<<20))
	}
	return fmt.Sprintf("%d bytes", size)
}
