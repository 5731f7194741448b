// Package guard bounds the time, memory and depth of a text/template that
// somebody else wrote, inside the process.
//
// Do the work inside [Run]. Pass the template's functions through
// [Guard.Funcs], parse it with [Guard.Parse] (or [Plant] trees that are parsed
// once and shared), and run it with [Guard.Execute].
//
// text/template cannot be interrupted, so the checks are planted where a
// template can spend without end: in the body of each loop and each template,
// and around each function. While all is well, a check is one atomic load.
package guard

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/preflux/preflux/internal/limit"
)

// beat is how often work is asked to read the clock. Ordinary
// work is over before the first.
const beat = 100 * time.Millisecond

// A Guard watches one piece of work. Only that work's goroutine may use it.
type Guard struct {
	ctx    context.Context
	limits limit.Limits
	what   string

	due     atomic.Bool  // the next check has to measure
	waiting atomic.Bool  // the work is inside Wait
	gone    atomic.Bool  // Run has returned without the work
	extra   atomic.Int64 // time that the work has on top of the limit

	err      error // the first breach; every later check repeats it
	measured bool
	cpuBase  time.Duration
	made     int64 // bytes that functions and output have taken, garbage included
	stack    int   // summed nesting of the templates that are running
	nested   int   // calls of Nest that are running
}

// A Panic is a panic that [Run] stopped.
type Panic struct{ Value any }

func (p *Panic) Error() string { return fmt.Sprintf("panic in a library: %v", p.Value) }

// Run calls work and returns its error. If a limit was passed it returns a
// [*limit.Error] instead, whose text begins with what (such as "the chart").
// A cancelled context gives its cause, and a panic gives a [*Panic].
//
// Time is the CPU time of the work alone, and memory is a count of what its
// functions and output have made, so neither depends on what else is running.
// Only if one call into a library outlasts the whole limit, or ctx ends, does
// Run return before work has. So read what work wrote only after a nil error.
func Run(ctx context.Context, limits limit.Limits, what string, work func(*Guard) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	g := &Guard{ctx: ctx, limits: limits.OrDefault(), what: what}
	done := make(chan error, 1)
	go func() { done <- g.run(work) }()

	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	// Beats are counted, not timed, so that a suspended process loses nothing.
	for unanswered := time.Duration(0); ; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			g.abandon()
			return context.Cause(ctx)
		case <-ticker.C:
			unanswered += beat
			if !g.due.Swap(true) || g.waiting.Load() {
				unanswered = 0
			}
			if unanswered > max(g.allowed(), time.Second) {
				g.abandon()
				return g.tooSlow()
			}
		}
	}
}

func (g *Guard) run(work func(*Guard) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{value}
		}
		if g.err != nil {
			err = g.err
		}
		if g.measured {
			runtime.UnlockOSThread()
		}
	}()
	return work(g)
}

func (g *Guard) abandon() {
	g.gone.Store(true)
	g.due.Store(true)
}

// Check returns an error if the work has to stop. Call it in long loops.
func (g *Guard) Check() error {
	if g.err == nil && g.due.Load() {
		g.err = g.measure()
	}
	return g.err
}

// Wait calls something that may block for long through no fault of the work,
// such as a download. It does not call it once the work has to stop.
func (g *Guard) Wait(call func()) error {
	if err := g.Check(); err != nil {
		return err
	}
	g.waiting.Store(true)
	defer g.waiting.Store(false)
	call()
	return g.Check()
}

// Allow gives the work time on top of the limit, in place of any that it was given before.
func (g *Guard) Allow(extra time.Duration) { g.extra.Store(int64(extra)) }

func (g *Guard) allowed() time.Duration { return g.limits.RenderTime + time.Duration(g.extra.Load()) }

// Nest counts one level of a function that evaluates text as a template, for
// as long as call runs.
func (g *Guard) Nest(call func() (string, error)) (string, error) {
	if g.nested >= g.limits.TemplateDepth {
		return "", g.refuse("max-template-depth", "nests tpl more than %d levels deep", g.limits.TemplateDepth)
	}
	g.nested++
	defer func() { g.nested-- }()
	return call()
}

func (g *Guard) measure() error {
	g.due.Store(false)
	switch {
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx)
	case g.gone.Load():
		return g.tooSlow()
	case !g.measured:
		// From here on the thread's clock is this goroutine's.
		runtime.LockOSThread()
		g.measured, g.cpuBase = true, threadTime()
	}
	if threadTime()-g.cpuBase > g.allowed() {
		return g.tooSlow()
	}
	return nil
}

// largest is the size of the largest single value. Working on a value takes
// several copies of it, and a function can multiply it before the next check.
func (g *Guard) largest() int64 { return g.limits.RenderMemory / 16 }

// Fits refuses a value of the given size in bytes, before it is made, if it is
// too large. Sizes are floats so that callers can multiply without overflow.
func (g *Guard) Fits(size float64) error {
	if size > float64(g.largest()) {
		return g.refuse("max-render-memory", "makes a value larger than %s, a sixteenth of its memory",
			limit.Bytes(g.largest()))
	}
	return g.Check()
}

// charge counts memory that was taken. The heap would say how much of it is still
// in use, but not by whom, since renders share it.
func (g *Guard) charge(size int) {
	g.made += int64(size)
	if g.made > g.limits.RenderMemory {
		_ = g.refuse("max-render-memory", "takes more than %s of memory to render", limit.Bytes(g.limits.RenderMemory))
	}
}

// take is charge, then Check.
func (g *Guard) take(size int) error {
	g.charge(size)
	return g.Check()
}

func (g *Guard) refuse(flag, format string, args ...any) error {
	if g.err == nil {
		g.err = &limit.Error{What: g.what + " " + fmt.Sprintf(format, args...), Flag: flag}
	}
	return g.err
}

func (g *Guard) tooSlow() error {
	return &limit.Error{
		What: fmt.Sprintf("%s takes more than %s to render", g.what, g.limits.RenderTime), Flag: "max-render-time",
	}
}
