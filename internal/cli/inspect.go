package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/report"
	"github.com/preflux/preflux/result"
)

func (a *app) test() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [all|ks|hr|rset] [NAME] | PATH...",
		Short: "Check that Flux can reconcile every Kustomization and HelmRelease",
		Long: `Check that Flux can reconcile every unit: each Kustomization, HelmRelease and
ResourceSet. Each finding has a file, a line and a rule; run preflux explain
RULE to read about the rule.

Without a base, test checks an install into a new cluster. With --base or -P, it
checks a merge into the cluster that runs the base, and selects only the units
that the change affects.`,
		Example: `  # Check every cluster in the repository
  preflux test

  # Check one HelmRelease in one cluster
  preflux test hr media/plex -p clusters/home

  # Check the units that use a file
  preflux test apps/web/release.yaml

  # Check a pull request, and annotate its lines in GitHub Actions
  preflux test --base origin/main --new-only -o github`,
	}
	var findingsOnly, watches bool
	cmd.Flags().BoolVarP(&watches, "watch", "w", false, "keep running, and test again whenever you save a file")
	cmd.Flags().BoolVar(&findingsOnly, "findings-only", false,
		"print only the findings, without clusters, units or assumptions")
	a.outputFlag(cmd, "text, json, github, sarif or junit")
	a.failOnFlag(cmd)
	a.checkImagesFlag(cmd)
	cmd.Flags().BoolVar(&a.options.NewOnly, "new-only", false,
		"with --base or -P, report only the findings that the base does not have")
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(string) error {
		format, err := a.format("test")
		if err != nil {
			return err
		}
		write := report.Test
		if findingsOnly {
			write = report.TestFindings
		}
		if watches {
			return a.watch(cmd, func(w io.Writer, tested *result.Report) error {
				return write(w, format, tested, styleOf(a.Out))
			})
		}
		tested, err := call(a, cmd, func(w *preflux.Workspace) (*result.Report, error) {
			return w.Test(cmd.Context(), a.options)
		})
		if err != nil {
			return err
		}
		a.judge(tested.Failed, tested.Inconclusive)
		return write(a.stdout, format, tested, styleOf(a.Out))
	})
	return cmd
}

func (a *app) diff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff [all|ks|hr|rset|images] [NAME] | PATH...",
		Short: "Show what merging this branch does to the running cluster",
		Long: `Show what merging this branch does to the running cluster: what fails, what is
deleted, what restarts and which fields change. Uncommitted edits count too.

Without --base or -P, diff compares with the pull request's target branch in CI,
and with the default branch elsewhere. It exits 1 if the change adds an error.`,
		Example: `  # Review this branch
  preflux diff

  # Fail on warnings too, such as a deleted PersistentVolumeClaim
  preflux diff --fail-on warning

  # Write a comment for a pull request
  preflux diff --base origin/main -o github > comment.md

  # List the container images that the change adds
  preflux diff images -o json`,
	}
	var exitCode bool
	var options option.Diff
	set := cmd.Flags()
	a.outputFlag(cmd, "text, brief, diff, json, github, gitlab, markdown, html, annotations, sarif or junit; "+
		"for images: text, json, yaml or name")
	a.failOnFlag(cmd)
	a.checkImagesFlag(cmd)
	set.BoolVar(&exitCode, "exit-code", false, "also exit 1 if any object changes")
	set.BoolVar(&options.NoStrip, "no-strip", false, "show changes to chart version labels and checksum annotations")
	set.StringArrayVar(&options.StripAttrs, "strip-attr", nil,
		"also hide changes to the label or annotation with this `key`")
	set.StringArrayVar(&options.StripFields, "strip-field", nil,
		"also hide changes to this `field`, such as spec.replicas")
	set.StringSliceVar(&a.skipKinds, "skip-kinds", nil, "leave out objects of these `kinds`")
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(subject string) error {
		command := "diff"
		if subject == "images" {
			command = "diff images"
		}
		format, err := a.format(command)
		if err != nil {
			return err
		}
		d, err := call(a, cmd, func(w *preflux.Workspace) (*result.Difference, error) {
			options.Call, options.SkipKinds = a.options, a.skipKinds
			options.NoVerdicts = subject == "images" || !report.ShowsVerdicts(format)
			return w.Diff(cmd.Context(), options)
		})
		if err != nil {
			return err
		}
		changed := len(d.Changes) > 0
		if subject == "images" {
			changed, err = len(d.Images) > 0, report.DiffImages(a.stdout, format, &d.Comparison)
		} else {
			err = report.Diff(a.stdout, format, &d.Comparison, styleOf(a.Out))
		}
		a.judge(d.Failed || exitCode && changed, d.Inconclusive)
		// The comment goes to a file, and the runner reads commands from both streams.
		if format == "github" && os.Getenv("GITHUB_ACTIONS") == "true" {
			err = errors.Join(err, report.Diff(a.Err, "annotations", &d.Comparison, report.Style{}))
		}
		if subject != "images" && format != "diff" {
			return err
		}
		// These formats have no place for anything else.
		for _, unit := range d.Uncompared {
			a.say("%s is not compared, because it cannot be rendered on the %s: %s", unit.Unit, unit.Side, unit.Reason)
		}
		return errors.Join(err, a.conclude(&preflux.Report{Findings: d.Findings}))
	}, "images")
	return cmd
}

func (a *app) get() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get [all|ks|hr|rset|images|sources|clusters|graph|vars|objects|values] [NAME]",
		Short: "List units, images, sources, clusters, variables, objects or Helm values",
		Long: `List what the repository defines. get does not validate objects, so a status
says only whether the unit can be rendered.`,
		Example: `  # List the clusters that Preflux found
  preflux get clusters

  # List the HelmReleases in a namespace
  preflux get hr -n media

  # List a Kustomization's post-build variables, and where each is set
  preflux get vars apps

  # Print a HelmRelease's values, merged with its valuesFrom
  preflux get values media/plex

  # Draw which unit applies which, and their dependsOn
  preflux get graph -o mermaid`,
	}
	a.outputFlag(cmd, "text, json, yaml or name; for graph: text, mermaid or dot")
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(subject string) error {
		command := "get"
		switch subject {
		case "graph":
			command = "get graph"
		case "clusters", "vars": // No chart needs rendering for these.
			a.options.Select.Kind = "Kustomization"
		case "values":
			a.options.Select.Kind = "HelmRelease"
		case "rset":
			subject = "all"
		}
		format, err := a.format(command)
		if err != nil {
			return err
		}
		listed, err := call(a, cmd, func(w *preflux.Workspace) (*result.Report, error) {
			details := option.Inspect{
				Call: a.options, Variables: subject == "vars", Inventory: subject == "objects",
				Values: subject == "values",
			}
			if details.Variables || details.Inventory || details.Values {
				return w.Inspect(cmd.Context(), details)
			}
			return w.List(cmd.Context(), a.options)
		})
		if err != nil {
			return err
		}
		if err := report.Get(a.stdout, subject, format, listed, styleOf(a.Out)); err != nil || subject == "clusters" {
			return err
		}
		return a.conclude(listed)
	}, "images", "sources", "clusters", "graph", "vars", "objects", "values")
	return cmd
}

func (a *app) explain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain KIND/[NAMESPACE/]NAME [FIELD] | FILE | RULE",
		Short: "Show where an object or field comes from, what uses a file, or what a rule means",
		Example: `  # Show which Kustomization applies an object, and from which files
  preflux explain Deployment/web

  # Show which base, patch, variable or Helm value set a field
  preflux explain deploy/web 'spec.template.spec.containers[0].image'
  preflux explain cm/apps/settings data.region -o json

  # Show which units read a file
  preflux explain apps/web/deployment.yaml

  # Describe a rule
  preflux explain values-unused`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := a.format("explain")
			if err != nil {
				return err
			}
			if len(args) == 1 && isFile(args[0]) {
				return a.explainFile(cmd, format, args[0])
			}
			if len(args) == 1 && !strings.Contains(args[0], "/") {
				return a.explainRule(format, args[0])
			}
			explanations, err := call(a, cmd, func(w *preflux.Workspace) ([]preflux.Explanation, error) {
				return w.Explain(cmd.Context(), a.options, args[0], append(args, "")[1])
			})
			if err != nil {
				return err
			}
			return report.Explain(a.stdout, format, explanations, styleOf(a.Out))
		},
	}
	a.outputFlag(cmd, "text or json")
	a.repositoryFlags(cmd)
	hide(cmd.Flags(), "base", "path-orig", "selector")
	return cmd
}

func (a *app) explainFile(cmd *cobra.Command, format, file string) error {
	uses, err := call(a, cmd, func(w *preflux.Workspace) ([]result.FileUse, error) {
		return w.ExplainFile(cmd.Context(), a.options, file)
	})
	if err != nil {
		return err
	}
	return report.FileUses(a.stdout, format, uses, styleOf(a.Out))
}

func (a *app) explainRule(format, name string) error {
	var names []string
	for _, rule := range preflux.Rules() {
		if rule.Name == name {
			return report.Rule(a.stdout, format, rule, styleOf(a.Out))
		}
		names = append(names, rule.Name)
	}
	hint := "the rules are " + strings.Join(names, ", ")
	if meant := near.Typo(name, names); meant != "" {
		hint = "did you mean " + meant + "?"
	}
	return hintedError{fmt.Errorf("%s is not a rule, a file or an object such as Deployment/web", name), hint}
}
