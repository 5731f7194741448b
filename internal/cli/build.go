package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/report"
	"github.com/preflux/preflux/result"
)

func (a *app) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [all|ks|hr|rset] [NAME] | PATH...",
		Short: "Print the objects that Flux would send to the API server",
		Long: `Print the objects that Flux would send to the API server, after kustomize,
post-build substitution and Helm. Secrets are left out unless you ask for them.`,
		Example: `  # Print everything for one cluster
  preflux build -p clusters/production

  # Apply the objects of one Kustomization yourself
  preflux build ks apps | kubectl apply --server-side -f -

  # Write a file for each object of every cluster
  preflux build --output-dir rendered`,
	}
	var dir string
	var options option.Render
	set := cmd.Flags()
	a.outputFlag(cmd, "yaml or json")
	set.StringVar(&dir, "output-dir", "", "write each object to CLUSTER/UNIT/OBJECT.yaml in this `directory`")
	set.BoolVar(&options.ShowSecrets, "show-secrets", false, "print Secrets too")
	set.BoolVar(&options.AllowUnknown, "allow-unknown", false,
		"also print objects with placeholders for values that only the cluster has")
	set.StringSliceVar(&a.skipKinds, "skip-kinds", nil, "leave out objects of these `kinds`")
	a.substitutionFlag(cmd)
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(string) error {
		format, err := a.format("build")
		if err != nil {
			return err
		}
		options.WithYAML = format == "yaml"
		options.OneCluster = dir == ""
		built, err := call(a, cmd, func(w *preflux.Workspace) (*result.Build, error) {
			options.Call, options.SkipKinds = a.options, a.skipKinds
			return w.Render(cmd.Context(), options)
		})
		if _, several := errors.AsType[*preflux.SeveralClustersError](err); several {
			return hintedError{err, "choose one cluster with -p, or write them all with --output-dir"}
		} else if err != nil {
			return err
		}
		if dir == "" {
			err = report.Build(a.stdout, format, built)
		} else {
			err = writeObjects(dir, format, built, a.config.Path, a.options)
		}
		if err != nil {
			return err
		}
		defer a.tellOfOmissions(built)
		return a.conclude(&built.Report)
	})
	return cmd
}

func (a *app) tellOfOmissions(built *preflux.Build) {
	var secrets, withheld, unsteady int
	var placeholders []string
	for _, unit := range built.Units {
		secrets = secrets + unit.Secrets
		withheld = withheld + len(unit.Withheld)
		placeholders = append(placeholders, unit.StandIns...)
		if unit.Unsteady {
			unsteady++
		}
	}
	if secrets > 0 {
		a.say("left out %s; add --show-secrets to print Secrets", count(secrets, "Secret"))
	}
	if unsteady > 0 {
		a.say("the random and certificate functions of %s returned fixed values: do not apply Secrets made with them",
			count(unsteady, "HelmRelease"))
	}
	if withheld > 0 {
		slices.Sort(placeholders)
		placeholders = slices.Compact(placeholders)
		if len(placeholders) > 5 {
			placeholders = append(placeholders[:5], "…")
		}
		a.say("withheld %s with values that only the cluster has (%s)", count(withheld, "object"),
			strings.Join(placeholders, ", "))
		a.print("hint: pass the values with --supply or --decrypt, or print placeholders with --allow-unknown")
		a.judge(true, false)
	}
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}
