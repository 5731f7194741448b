package cli

import (
	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/report"
	"github.com/preflux/preflux/result"
)

func (a *app) fix() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix [all|ks|hr|rset] [NAME] | PATH...",
		Short: "Edit your files to fix the findings that have one right answer",
		Long: `Edit your files to fix these findings:

  - a string that post-build substitution turns into a number or a boolean
  - a ${VARIABLE} that belongs to a script or a dashboard, and not to Flux
  - a kustomize var that needs a varReference
  - a Flux apiVersion that has been removed
  - a misspelt field

Preflux renders every cluster again, and keeps an edit only if it changes
nothing else. It does not edit files that are encrypted with SOPS.`,
		Example: `  # Show the edits
  preflux fix --dry-run

  # Make them
  preflux fix`,
	}
	var dryRun bool
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the edits without writing them")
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
		case len(edits) == 0 && left.Silenced > 0:
			a.say("there is nothing to fix automatically; fix leaves silenced findings alone, and there are %d",
				left.Silenced)
		case len(edits) == 0:
			a.say("there is nothing to fix automatically")
		case dryRun:
			a.say("would change %s", count(len(edits), "file"))
		default:
			a.say("changed %s", count(len(edits), "file"))
		}
		for _, f := range left.Findings {
			if f.Fixable {
				a.say("%s is not fixed: the edit would not work or might change something else, or the file is one "+
					"that fix does not edit, such as a SOPS file", f.Pos)
			}
		}
		a.judge(left.Failed, left.Inconclusive)
		switch {
		case left.Inconclusive:
			a.say("some units could not be checked, so there may be more to fix; run preflux test to see why")
		case left.Failed:
			a.say("some errors have to be fixed by hand; run preflux test to see them")
		}
		return nil
	})
	return cmd
}

func (a *app) init() *cobra.Command {
	var ignoreExisting bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write .preflux.yaml, with a list of what exists only in the cluster",
		Long: `Write .preflux.yaml. It lists the ConfigMaps, Secrets, Namespaces, sources and
APIs that the repository uses but does not create, so that Preflux treats them
as present. If the file exists, init only adds to it.`,
		Example: `  # List what exists only in the cluster
  preflux init

  # Also silence today's findings, so that only new ones fail
  preflux init --ignore-existing`,
		Args: cobra.NoArgs,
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
				a.say("%s already declares everything that the repository does not create", edit.File)
				return nil
			}
			if err := preflux.Apply([]preflux.Edit{edit}); err != nil {
				return err
			}
			a.say("wrote %s", edit.File)
			if ignoreExisting {
				a.say("it silences %s; remove each ignore entry when you fix its finding",
					count(len(edit.Fixes), "finding"))
			} else if len(edit.Fixes) > 0 {
				a.say("it lists %s under external and apiVersions; remove any that your cluster does not have",
					count(len(edit.Fixes), "item"))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&ignoreExisting, "ignore-existing", false,
		"also silence every current finding, so that only new ones fail")
	a.repositoryFlags(cmd)
	hide(cmd.Flags(), "base", "path-orig", "selector", "namespace", "cluster")
	return cmd
}
