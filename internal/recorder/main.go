// Recorder records what the real Flux controllers send to a real Kubernetes API
// server for a case. See docs/recording.md.
//
//	go run ./internal/recorder -install        # once
//	go run ./internal/recorder CASE...         # write each case's expected.json
//	go run ./internal/recorder -check CASE...  # record again, and only compare
//
// Each case runs in a network namespace of its own that has only loopback, so
// the ports can be fixed and no case can reach another machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/testserver"
)

type options struct {
	programs    string
	check, keep bool
	timeout     time.Duration
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) (err error) {
	var o options
	caches, _ := os.UserCacheDir()
	flag.StringVar(&o.programs, "programs", filepath.Join(caches, "preflux-recorder"),
		"`directory` of the API server and the controllers")
	flag.BoolVar(&o.check, "check", false, "print how a new recording differs, and write nothing")
	flag.BoolVar(&o.keep, "keep", false, "keep the scratch directory, with every program's log")
	flag.DurationVar(&o.timeout, "timeout", 3*time.Minute, "time allowed for one case")
	installing := flag.Bool("install", false, "install the programs; needs micromamba")
	jobs := flag.Int("j", 1, "cases to record at once")
	inside := flag.String("inside", "", "for the recorder's own use: the `case` to record in this network namespace")
	flag.Parse()
	if o.programs, err = filepath.Abs(o.programs); err != nil {
		return err
	}
	switch {
	case *inside != "":
		return record(ctx, *inside, o)
	case *installing:
		return install(ctx, o.programs)
	case flag.NArg() == 0 || *jobs < 1:
		return errors.New("usage: recorder -install | recorder [-check] [-j N] CASE [CASE ...]")
	}
	if _, err := installedVersions(o.programs); err != nil {
		return err
	}
	for _, dir := range flag.Args() {
		if _, err := testserver.LoadCase(dir); err != nil {
			return err
		}
	}
	return recordAll(ctx, flag.Args(), *jobs, o)
}

func recordAll(ctx context.Context, cases []string, jobs int, o options) error {
	var group errgroup.Group
	var failed atomic.Int32
	group.SetLimit(jobs)
	for _, dir := range cases {
		group.Go(func() error {
			start, outcome := time.Now(), "ok  "
			out, err := recordIsolated(ctx, dir, o)
			if _, exited := errors.AsType[*exec.ExitError](err); exited {
				outcome, err = "FAIL", nil
				failed.Add(1)
			}
			if err == nil {
				fmt.Printf("%s %s %v\n%s", outcome, filepath.Base(dir), time.Since(start).Round(time.Second), out)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil || failed.Load() == 0 {
		return err
	}
	return fmt.Errorf("%d of %d cases failed", failed.Load(), len(cases))
}

// recordIsolated runs this program again, in a new network namespace.
func recordIsolated(ctx context.Context, dir string, o options) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	namespaces := "-rn"
	if os.Geteuid() == 0 {
		namespaces = "-n"
	}
	command := exec.CommandContext(ctx, "unshare", namespaces, self, "-inside", dir, "-programs", o.programs,
		fmt.Sprint("-check=", o.check), fmt.Sprint("-keep=", o.keep), "-timeout", o.timeout.String())
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) } // so that it ends the cluster
	return command.CombinedOutput()
}
