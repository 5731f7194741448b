package cli

import (
	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/report"
	"github.com/preflux/preflux/result"
)

func (a *app) fix() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix [all|ks|hr] [NAME]",
		Short: "Make the mechanical edits after which Flux gets it right",
		Long: `Make the mechanical edits after which Flux itself gets it right: for a string
that substitution turns into another type, a script's or dashboard's own ${X},
a missing varReference, a removed version of Flux's API, and a misspelt field.
An edit is kept only if nothing else changes in any cluster.`,
		Example: "  preflux fix --dry-run\n  preflux fix",
	}
	var dryRun bool
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the edits, and write nothing")
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(string) error {
		plan, err := call(a, cmd, func(w *preflux.Workspace) (*result.FixPlan, error) {
			return w.Fix(cmd.Context(), a.options)
		})
		if err != nil {
			return err
		}
		edits, left := plan.Edits, plan.Left
		if !dryRun {
			err = preflux.Apply(edits)
		}
		if err == nil {
			err = report.Edits(a.stdout, plan.Preview, styleOf(a.Out))
		}
		switch {
		case err != nil:
			return err
		case len(edits) == 0:
			a.say("nothing to fix mechanically")
		case dryRun:
			a.say("would change %s", count(len(edits), "file"))
		default:
			a.say("changed %s", count(len(edits), "file"))
		}
		for _, f := range left.Findings {
			if f.Fixable {
				a.say("%s is left: the edit would not have its effect, might change something else, or is to a file "+
					"that fix never writes", f.Pos)
			}
		}
		a.judge(left.Failed, left.Inconclusive)
		if left.Failed && !left.Inconclusive {
			a.say("errors remain that need a person; preflux test lists them")
		}
		return nil
	})
	return cmd
}

func (a *app) init() *cobra.Command {
	var ignoreExisting bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write .preflux.yaml, declaring what exists only in the cluster",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			edit, err := call(a, cmd, func(w *preflux.Workspace) (result.Edit, error) {
				if ignoreExisting {
					return w.IgnoreExisting(cmd.Context(), a.options.AllowUnchecked)
				}
				return w.Init(cmd.Context())
			})
			if err != nil {
				return err
			}
			if edit.Before == edit.After {
				a.say("%s already declares all that is missing", edit.File)
				return nil
			}
			if err := preflux.Apply([]preflux.Edit{edit}); err != nil {
				return err
			}
			a.say("wrote %s", edit.File)
			if ignoreExisting {
				a.say("it silences %s; remove each entry as you fix it", count(len(edit.Fixes), "finding"))
			} else if len(edit.Fixes) > 0 {
				a.say("it declares %s to be in the cluster; remove any that is not", count(len(edit.Fixes), "thing"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&ignoreExisting, "ignore-existing", false,
		"also silence each present finding, so that only later ones fail")
	a.repositoryFlags(cmd)
	hide(cmd.Flags(), "base", "path-orig", "selector", "namespace", "cluster")
	return cmd
}
