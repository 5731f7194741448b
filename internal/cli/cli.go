// Package cli is the preflux command: its flags, its progress and its exit status.
//
// Call [Main], or [Run] to leave the process's settings alone.
package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/report"
)

const (
	exitMistake     = 1 // the repository has an error
	exitUnable      = 2 // Preflux could not do its job
	exitInterrupted = 130
)

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// An app is one run of the command.
type app struct {
	Streams
	flags
	stdout *bufio.Writer
	status int
}

// Run runs the command with the given arguments, and returns its exit status.
func Run(ctx context.Context, args []string, streams Streams) int {
	a := &app{Streams: streams, stdout: bufio.NewWriterSize(streams.Out, 64<<10)}
	root := a.root()
	root.SetArgs(args)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	err := root.ExecuteContext(ctx)
	// The writer keeps its first error, and gives it again at every step.
	if lost := a.stdout.Flush(); lost != nil && errors.Is(err, lost) {
		err = lost
	} else {
		err = errors.Join(err, lost)
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err != nil:
		a.say("%v", err)
		if hinted, ok := errors.AsType[hintedError](err); ok {
			a.print("hint: " + hinted.hint)
		}
		return exitUnable
	}
	return a.status
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "preflux",
		Short: "Show what Flux will apply, whether it will succeed, and why",
		Long: `Preflux shows what Flux will apply from your repository, whether it will
succeed, and why. It does not need a cluster.

A unit is a Flux Kustomization, a HelmRelease or a ResourceSet.

You can set any flag with an environment variable. For example,
PREFLUX_KUBE_VERSION sets --kube-version.

The exit status is 0 if all is well, 1 if the repository has an error, and 2 if
Preflux could not finish, for example because a registry did not answer.`,
		Example: `  # Check that Flux can reconcile everything in this repository
  preflux test

  # Show what merging this branch does to the running cluster
  preflux diff

  # Show which file, patch or variable set a field
  preflux explain deploy/web spec.replicas`,
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.readEnvironment(cmd) },
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return hintedError{err, "see " + cmd.CommandPath() + " --help"}
	})
	root.AddCommand(a.test(), a.build(), a.diff(), a.get(), a.explain(), a.fix(), a.kustomize(), a.envsubst(), a.init(),
		a.cache(), a.version())
	return root
}

// A hintedError comes with the way out.
type hintedError struct {
	error
	hint string
}

func (e hintedError) Unwrap() error { return e.error }

// say writes a remark to standard error, after all that has been printed.
func (a *app) say(format string, args ...any) { a.print("preflux: " + fmt.Sprintf(format, args...)) }

func (a *app) print(line string) {
	_ = a.stdout.Flush() // Run reports a failure, which the writer keeps.
	_, _ = fmt.Fprintln(a.Err, report.Printable(line))
}

// conclude shows a report's findings on standard error, and sets the exit status.
func (a *app) conclude(r *preflux.Report) error {
	a.judge(r.Failed, r.Inconclusive)
	return errors.Join(a.stdout.Flush(), report.Findings(a.Err, r.Findings, styleOf(a.Err)))
}

func (a *app) judge(failed, inconclusive bool) {
	if inconclusive {
		a.status = exitUnable
	} else if failed {
		a.status = max(a.status, exitMistake)
	}
}

// terminalWidth returns 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

func styleOf(w io.Writer) report.Style {
	width := terminalWidth(w)
	wanted := width > 0 && os.Getenv("TERM") != "dumb" || os.Getenv("CLICOLOR_FORCE") == "1"
	return report.Style{Width: width, Color: wanted && os.Getenv("NO_COLOR") == ""}
}
