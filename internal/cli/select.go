package cli

import (
	"fmt"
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
}

var kinds = map[string]string{"ks": "Kustomization", "hr": "HelmRelease", "rset": "ResourceSet"}

// takeSubject has a command take [SUBJECT] [NAME], and gives run the subject.
// Those beyond the kinds of unit are given as more.
func (a *app) takeSubject(cmd *cobra.Command, run func(subject string) error, more ...string) {
	allowed := append([]string{"all", "ks", "hr", "rset"}, more...)
	parse := func(args []string) (string, error) {
		subject := "all"
		if len(args) > 0 && slices.Contains(allowed, subjects[strings.ToLower(args[0])]) {
			subject, args = subjects[strings.ToLower(args[0])], args[1:]
		}
		if len(args) > 1 {
			return "", fmt.Errorf("%s takes one of %s, and then one name", cmd.Name(), strings.Join(allowed, ", "))
		}
		a.options.Select.Kind, a.options.Select.Name = kinds[subject], strings.Join(args, "")
		return subject, nil
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		subject, err := parse(args)
		if err != nil {
			return err
		}
		return run(subject)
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
