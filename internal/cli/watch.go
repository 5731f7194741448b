package cli

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux/result"
)

const clearScreen = "\x1b[H\x1b[2J\x1b[3J"

// watch tests after each save, until it is interrupted.
func (a *app) watch(cmd *cobra.Command, write func(io.Writer, *result.Report) error) error {
	a.noProgress = true
	workspace, done, err := a.open(cmd)
	if err != nil {
		return err
	}
	defer done()

	var shown []byte
	return workspace.Watch(cmd.Context(), func(files []string) error {
		var text bytes.Buffer
		tested, failure := workspace.Test(cmd.Context(), a.options)
		if cmd.Context().Err() != nil {
			return cmd.Context().Err()
		}
		if failure != nil {
			text.WriteString(failure.Error())
		} else if err := write(&text, tested); err != nil {
			return err
		}
		// The output may itself be saved in the repository.
		if shown != nil && bytes.Equal(shown, text.Bytes()) && !slices.ContainsFunc(files, isManifest) {
			return nil
		}
		shown = text.Bytes()

		if terminalWidth(a.Out) > 0 {
			_, _ = a.stdout.WriteString(clearScreen) // Flush reports a failure.
		}
		if failure != nil {
			// The next save may fix it, as with a configuration that is half typed.
			a.say("%v", failure)
			return nil
		}
		_, _ = a.stdout.Write(shown)
		return a.stdout.Flush()
	})
}

func isManifest(name string) bool {
	return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml"
}
