package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/report"
)

func (a *app) build() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [all|ks|hr] [NAME]",
		Short: "Print the objects that Flux would send to the API server",
		Example: `  preflux build -p clusters/production
  preflux build ks apps | kubectl apply --server-side -f -
  preflux build --output-dir rendered`,
	}
	var outputDir string
	set := cmd.Flags()
	a.outputFlag(cmd, "yaml or json")
	set.StringVar(&outputDir, "output-dir", "", "write a file for each object below this `directory`, by cluster and unit")
	set.BoolVar(&a.options.ShowSecrets, "show-secrets", false, "print Secrets too")
	set.BoolVar(&a.options.AllowUnknown, "allow-unknown", false, "print objects that hold stand-ins for values that only the cluster has")
	set.StringSliceVar(&a.options.SkipKinds, "skip-kinds", nil, "leave out these `kinds`")
	a.substitutionFlag(cmd)
	a.repositoryFlags(cmd)
	a.takeSubject(cmd, func(string) error {
		format, err := a.format("build")
		if err != nil {
			return err
		}
		a.options.WithYAML, a.options.OneCluster = format == "yaml", outputDir == ""
		built, err := call(a, cmd, preflux.Render)
		if _, several := errors.AsType[*preflux.SeveralClustersError](err); several {
			return hintedError{err, "choose one with -p, or write them all with --output-dir"}
		} else if err != nil {
			return err
		}
		if outputDir == "" {
			err = report.Build(a.stdout, format, built)
		} else {
			err = writeObjects(outputDir, format, built)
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
	var standIns []string
	for _, unit := range built.Units {
		secrets, withheld, standIns = secrets+unit.Secrets, withheld+len(unit.Withheld), append(standIns, unit.StandIns...)
		if unit.Unsteady {
			unsteady++
		}
	}
	if secrets > 0 {
		a.say("left out %s; --show-secrets prints them", count(secrets, "Secret"))
	}
	if unsteady > 0 {
		a.say("in %s, random and time functions gave fixed values: do not apply such Secrets", count(unsteady, "release"))
	}
	if withheld > 0 {
		slices.Sort(standIns)
		if standIns = slices.Compact(standIns); len(standIns) > 5 {
			standIns = append(standIns[:5], "…")
		}
		a.say("withheld %s with values that only the cluster has (%s)", count(withheld, "object"), strings.Join(standIns, ", "))
		a.print("hint: give the values with --supply or --decrypt, or print stand-ins with --allow-unknown")
		a.judge(true, false)
	}
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}

// writeObjects writes CLUSTER/KIND_NAMESPACE_NAME/KIND_NAMESPACE_NAME.FORMAT for
// each unit and object.
func writeObjects(dir, format string, built *preflux.Build) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	taken := map[string]int{}
	for _, unit := range built.Units {
		unitDir := path.Join(path.Clean("/" + unit.Cluster)[1:], fileName(unit.Unit.String()))
		if err := root.MkdirAll(unitDir, 0o755); err != nil {
			return err
		}
		for i, o := range unit.Objects {
			name, mode := path.Join(unitDir, fileName(o.ID().String())), os.FileMode(0o644)
			// Two groups may have a kind of one name, and some disks ignore case.
			if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
				name += fmt.Sprint("~", taken[strings.ToLower(name)])
			}
			if o.Is("", "Secret") {
				mode = 0o600
			}
			var data []byte
			if format == "yaml" {
				data = unit.YAML[i]
			} else {
				data = append(slices.Clip(o.JSON()), '\n')
			}
			if err := root.WriteFile(name+"."+format, data, mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// fileName makes one step of a path, valid on every system, of an identity.
func fileName(id string) string {
	const longest = 200
	name := url.QueryEscape(strings.ReplaceAll(id, "/", "_"))
	return name[:min(len(name), longest)]
}
