package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/result"
)

// subjects has the short form of each word that may follow a verb.
var subjects = map[string]string{
	"all": "all", "ks": "ks", "kustomization": "ks", "kustomizations": "ks", "hr": "hr", "helmrelease": "hr",
	"helmreleases": "hr",
	"rset":         "rset", "resourceset": "rset", "resourcesets": "rset",
	"images": "images", "image": "images", "sources": "sources", "source": "sources", "clusters": "clusters",
	"cluster": "clusters", "graph": "graph",
	"vars": "vars", "variables": "vars", "objects": "objects", "values": "values",
}

var kinds = map[string]string{"ks": "Kustomization", "hr": "HelmRelease", "rset": "ResourceSet"}

// takeSubject has a command take [SUBJECT] [NAME|PATH...], and gives run the subject.
// Those beyond the kinds of unit are given as more.
func (a *app) takeSubject(cmd *cobra.Command, run func(subject string) error, more ...string) {
	allowed := append([]string{"all", "ks", "hr", "rset"}, more...)
	parse := func(args []string) (string, error) {
		subject, given := "all", len(args)
		if len(args) > 0 && slices.Contains(allowed, subjects[strings.ToLower(args[0])]) {
			subject, args = subjects[strings.ToLower(args[0])], args[1:]
		}
		if arePaths(args, len(args) < given) {
			a.options.Files, args = args, nil
		}
		if len(args) > 1 {
			return "", fmt.Errorf("%s takes one of %s, followed by one name or by paths", cmd.Name(),
				strings.Join(allowed, ", "))
		}
		a.options.Select.Kind, a.options.Select.Name = kinds[subject], strings.Join(args, "")
		return subject, nil
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		subject, err := parse(args)
		if err != nil {
			return err
		}
		err = run(subject)
		if info, absent := os.Stat(a.options.Select.Name); err != nil && absent == nil && info.IsDir() {
			return hintedError{err, "if you meant the directory, write ./" + a.options.Select.Name}
		}
		return err
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return allowed, cobra.ShellCompDirectiveNoFileComp
		}
		if _, err := parse(args); err != nil || a.options.Select.Name != "" {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return a.unitNames(cmd), cobra.ShellCompDirectiveNoFileComp
	}
}

// arePaths tells paths from a unit's name. Many units are called after their directory, so
// that is taken for NAME, and after a subject for NAMESPACE/NAME, unless it begins with a dot.
func arePaths(args []string, hasSubject bool) bool {
	if len(args) == 1 && !strings.HasPrefix(args[0], ".") && !strings.HasSuffix(args[0], "/") &&
		(!strings.ContainsAny(args[0], `/\`) || hasSubject && strings.Count(args[0], "/") == 1) {
		return isFile(args[0])
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		_, err := os.Stat(arg)
		extension := filepath.Ext(arg)
		return err == nil || extension == ".yaml" || extension == ".yml" || strings.HasPrefix(arg, ".")
	})
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// unitNames lists units for completion, which must not wait for a network.
func (a *app) unitNames(cmd *cobra.Command) (names []string) {
	_ = a.readEnvironment(cmd)
	a.config.Offline, a.noProgress, a.supply = true, true, nil
	listed, _ := call(a, cmd, func(w *preflux.Workspace) (*result.Report, error) {
		return w.List(cmd.Context(), a.options)
	})
	if listed == nil {
		return nil
	}
	for _, cluster := range listed.Clusters {
		for _, u := range cluster.Units {
			if u.Status != preflux.Skipped {
				names = append(names, u.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
