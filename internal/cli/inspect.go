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
		Use:   "test [all|ks|hr] [NAME] | PATH...",
		Short: "Predict Flux's verdict on every unit, and report findings",
		Example: `  preflux test
  preflux test hr media/plex -p clusters/home
  preflux test apps/web/release.yaml
  preflux test --base origin/main -o github`,
	}
	var findingsOnly, watches bool
	cmd.Flags().BoolVarP(&watches, "watch", "w", false, "keep running, and test again after each save")
	cmd.Flags().BoolVar(&findingsOnly, "findings-only", false, "print no clusters, units or assumptions")
	a.outputFlag(cmd, "text, json, github, sarif or junit")
	a.failOnFlag(cmd)
	a.checkImagesFlag(cmd)
	cmd.Flags().BoolVar(&a.options.NewOnly, "new-only", false, "with a base, report and fail on new findings alone")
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
		Use:   "diff [all|ks|hr|images] [NAME]",
		Short: "Show what merging changes in the cluster",
		Long:  "Show what merging changes in the cluster, against --base, -P or else the merge base.",
		Example: `  preflux diff
  preflux diff --base origin/main -o github > comment.md
  preflux diff images -o json`,
	}
	var exitCode bool
	var options option.Diff
	set := cmd.Flags()
	a.outputFlag(cmd, "text, brief, diff, json, github, gitlab, markdown, html, annotations, sarif or junit")
	a.failOnFlag(cmd)
	a.checkImagesFlag(cmd)
	set.BoolVar(&exitCode, "exit-code", false, "exit 1 if there are changes")
	set.BoolVar(&options.NoStrip, "no-strip", false, "keep chart-version labels and checksum annotations")
	set.StringArrayVar(&options.StripAttrs, "strip-attr", nil, "leave out this label or annotation `key` too")
	set.StringArrayVar(&options.StripFields, "strip-field", nil, "leave out this `field` too, as in spec.a.b")
	set.StringSliceVar(&a.skipKinds, "skip-kinds", nil, "leave out these `kinds`")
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
			a.say("%s is not compared, because it does not render on the %s: %s", unit.Unit, unit.Side, unit.Reason)
		}
		return errors.Join(err, a.conclude(&preflux.Report{Findings: d.Findings}))
	}, "images")
	return cmd
}

func (a *app) get() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get [all|ks|hr|images|sources|clusters|graph|vars|objects|values] [NAME]",
		Short: "List units, images, sources, clusters, variables, objects or values, or draw the graph",
		Example: `  preflux get clusters
  preflux get hr -n media
  preflux get vars apps
  preflux get values media/plex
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
		Short: "Show where an object or a field came from, what a file becomes, or what a rule reports",
		Example: `  preflux explain Deployment/web
  preflux explain deploy/web 'spec.template.spec.containers[0].image'
  preflux explain cm/apps/settings data.region -o json
  preflux explain apps/web/deployment.yaml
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
	return hintedError{fmt.Errorf("%s is not a rule or a file, nor KIND/NAME or KIND/NAMESPACE/NAME", name), hint}
}
