package cli

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Main runs the command as the whole of a process, and returns its exit status.
func Main() int {
	streams := Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	silenceLibraries()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	status := make(chan int, 1)
	go func() { status <- Run(ctx, os.Args[1:], streams) }()
	select {
	case code := <-status:
		return code
	case <-ctx.Done():
	}
	// A kustomize build cannot be interrupted. This is time to finish a write.
	select {
	case <-status:
	case <-time.After(300 * time.Millisecond):
	}
	return exitInterrupted
}

// silenceLibraries drops what kustomize and Helm print: it names no unit, may
// quote a Secret, and differs between a cached run and a fresh one.
func silenceLibraries() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = null
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(fatalCatcher{})
	log.SetFlags(0)
}

// A fatalCatcher turns log.Fatal into a panic, which fails one unit and not the
// process.
type fatalCatcher struct{}

var _ io.Writer = fatalCatcher{}

func (fatalCatcher) Write(message []byte) (int, error) {
	callers := make([]uintptr, 6)
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "log.Fatal") {
			panic(strings.TrimSpace(string(message)))
		}
	}
	return len(message), nil
}
