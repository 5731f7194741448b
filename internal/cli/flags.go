package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/report"
)

// flags are the values of all the flags. Each command declares those it has.
type flags struct {
	config  option.Config
	options option.Call

	output                 string
	outputFromEnvironment  bool
	supply, sources, gates []string
	labels, mirrors        []string
	skipKinds              []string
	helmEngine             string
	noProgress, skipCRDs   bool
}

// repositoryFlags declares what every command that renders has.
func (a *app) repositoryFlags(cmd *cobra.Command) {
	set, o := cmd.Flags(), &a.config
	set.SortFlags = false
	set.StringVarP(&o.Path, "path", "p", "",
		"a cluster's `directory`, such as clusters/prod, or one that contains several (default .)")
	set.StringVar(&a.options.Base, "base", "", "compare with the merge base of HEAD and this Git `revision`")
	set.StringVarP(&a.options.PathOrig, "path-orig", "P", "", "compare with the checkout in this `directory`")
	set.StringVarP(&a.options.Select.Namespace, "namespace", "n", "", "select only the units in this `namespace`")
	set.StringArrayVarP(&a.labels, "selector", "l", nil, "select only the units with these `labels`, such as team=shop")
	set.StringArrayVar(&a.options.Clusters, "cluster", nil,
		"select only the clusters whose name or path matches this `glob`")
	set.StringVar(&o.FluxVersion, "flux-version", "",
		"use this `version` of Flux instead of the one in the repository")
	set.StringVar(&o.KubeVersion, "kube-version", "", "the cluster's Kubernetes `version`, such as 1.34")
	set.StringSliceVarP(&o.APIVersions, "api-versions", "a", nil,
		"additional `APIs` that the cluster serves, as GROUP/VERSION[/KIND]")
	set.StringSliceVar(&a.gates, "feature-gates", nil, "set Flux's feature gates, as `NAME=true|false`")
	set.StringArrayVar(&a.supply, "supply", nil,
		"a `file` of objects that are in the cluster but not in Git; - reads standard input")
	set.StringArrayVar(&a.sources, "source", nil,
		"read a source from a directory instead of fetching it, as `KIND/NAMESPACE/NAME=DIR`")
	set.BoolVar(&o.ClosedWorld, "closed-world", false,
		"treat the cluster as new: it has only what the repository and --supply put in it")
	set.BoolVar(&o.Decrypt, "decrypt", false, "decrypt SOPS files with keys from --supply or from this machine")
	set.BoolVar(&o.Untrusted, "untrusted", false,
		"for a pull request from a fork: use only the base's configuration and hosts, and no local credentials")
	set.StringVar(&a.helmEngine, "helm-engine", "fast",
		"the `engine` that renders chart templates: fast, or stock for Helm's own")
	set.BoolVar(&a.options.AllowUnchecked, "allow-unchecked", false, "do not fail if a source cannot be reached")
	a.fetchFlags(set)
	_ = cmd.MarkFlagDirname("path")

	// These keep a CI job that was written for flate running.
	set.BoolVar(&a.skipCRDs, "skip-crds", false, "")
	set.Bool("allow-missing-secrets", false, "")
	set.String("log-level", "", "")
	hide(set, "skip-crds", "allow-missing-secrets", "log-level")
}

func (a *app) fetchFlags(set *pflag.FlagSet) {
	set.StringArrayVar(&a.mirrors, "mirror", nil, "fetch from a mirror: `FROM=TO` replaces the start of a URL")
	set.BoolVar(&a.config.Offline, "offline", false, "download nothing, and use only what is in the cache")
	a.cacheFlag(set)
	set.BoolVar(&a.config.NoCache, "no-cache", false, "do not read or write the cache")
	set.BoolVar(&a.noProgress, "no-progress", false, "do not show progress in a terminal")
	a.limitFlags(set)
}

func (a *app) cacheFlag(set *pflag.FlagSet) {
	set.StringVar(&a.config.CacheDir, "cache-dir", "",
		"keep the cache in this `directory` (default: preflux in your cache directory)")
}

// limitFlags are left out of the help, since the error for each limit names its flag.
func (a *app) limitFlags(set *pflag.FlagSet) {
	limits, l := pflag.NewFlagSet("", pflag.ContinueOnError), &a.config.Limits
	limits.Var((*size)(&l.FileSize), "max-file-size", "")
	limits.Var((*size)(&l.ArchiveSize), "max-archive-size", "")
	limits.Var((*size)(&l.RenderMemory), "max-render-memory", "")
	limits.IntVar(&l.Nesting, "max-nesting", 0, "")
	limits.IntVar(&l.Nodes, "max-nodes", 0, "")
	limits.IntVar(&l.TemplateDepth, "max-template-depth", 0, "")
	limits.IntVar(&l.Generations, "max-generations", 0, "")
	limits.IntVar(&l.Units, "max-units", 0, "")
	limits.DurationVar(&l.RenderTime, "max-render-time", 0, "")
	limits.DurationVar(&l.Stall, "max-stall", 0, "")
	limits.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(limits)
}

func hide(set *pflag.FlagSet, names ...string) {
	for _, name := range names {
		set.Lookup(name).Hidden = true
	}
}

func (a *app) failOnFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.options.FailOn, "fail-on", "",
		"exit 1 on findings of this `severity` or worse: error or warning (default error)")
}

func (a *app) checkImagesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.options.CheckImages, "check-images", false,
		"check that container images exist in their registries; with a base, only new images")
}

func (a *app) substitutionFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.options.Substitution, "substitution", "",
		"the substitution `mode`: flux, or typed to keep strings as strings (default flux)")
}

func (a *app) outputFlag(cmd *cobra.Command, formats string) {
	cmd.Flags().StringVarP(&a.output, "output", "o", "", "the output `format`: "+formats)
	_ = cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions(report.Formats(cmd.Name()), cobra.ShellCompDirectiveNoFileComp))
}

// format returns the output format of a command.
func (a *app) format(command string) (string, error) {
	formats := report.Formats(command)
	switch {
	case slices.Contains(formats, a.output):
		return a.output, nil
	// One variable serves all the commands of a CI job, whichever it is meant for.
	case a.output == "" || a.outputFromEnvironment:
		return formats[0], nil
	}
	return "", fmt.Errorf("%s has no format %q: choose from %s", command, a.output, strings.Join(formats, ", "))
}

// A size is a number of bytes, written as in 64Mi.
type size int64

func (s *size) String() string { return resource.NewQuantity(int64(*s), resource.BinarySI).String() }
func (*size) Type() string     { return "size" }

func (s *size) Set(text string) error {
	quantity, err := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	*s = size(quantity.Value())
	return err
}

// readEnvironment gives each flag that was not set the value of its variable.
func (a *app) readEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := "PREFLUX_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := os.Getenv(name)
		if flag.Changed || value == "" || flag.Name == "help" || flag.Name == "version" || err != nil {
			return
		}
		a.outputFromEnvironment = a.outputFromEnvironment || flag.Name == "output"
		values := []string{value}
		if flag.Value.Type() == "stringArray" {
			values = strings.FieldsFunc(value, func(r rune) bool {
				return r == '\n' || r == ',' && flag.Name != "selector"
			})
		}
		for _, value := range values {
			if err = flag.Value.Set(value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
				return
			}
		}
	})
	return err
}

// configure completes the library's options from the flags that need parsing.
func (a *app) configure() error {
	a.options.Select.Labels = strings.Join(a.labels, ",")
	if a.helmEngine != "" && a.helmEngine != "fast" && a.helmEngine != "stock" {
		return fmt.Errorf("--helm-engine must be fast or stock, not %q", a.helmEngine)
	}
	a.config.StockHelm = a.helmEngine == "stock"
	if a.skipCRDs {
		a.skipKinds = append(a.skipKinds, "CustomResourceDefinition")
	}

	a.config.FeatureGates = map[string]bool{}
	for _, gate := range a.gates {
		name, value, _ := strings.Cut(gate, "=")
		on, err := strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("--feature-gates: %q is not NAME=true or NAME=false", gate)
		}
		a.config.FeatureGates[name] = on
	}
	a.config.Sources = map[string]string{}
	for _, source := range a.sources {
		name, dir, found := strings.Cut(source, "=")
		if !found {
			return fmt.Errorf("--source: %q is not KIND/NAMESPACE/NAME=DIR", source)
		}
		a.config.Sources[name] = dir
	}
	a.config.Mirrors = map[string]string{}
	for _, mirror := range a.mirrors {
		from, to, found := strings.Cut(mirror, "=")
		if !found {
			return errors.New("--mirror takes FROM=TO, as in oci://ghcr.io=oci://registry.example.com/ghcr")
		}
		a.config.Mirrors[from] = to
	}
	for _, name := range a.supply {
		file, err := a.read(name)
		if err != nil {
			return fmt.Errorf("--supply: %w", err)
		}
		a.config.Supply = append(a.config.Supply, file)
	}
	return nil
}

// read reads a file, or standard input for "-", to just past the limit.
func (a *app) read(name string) (preflux.File, error) {
	reader := a.In
	if name == "-" {
		name = "<stdin>"
	} else {
		file, err := os.Open(name)
		if err != nil {
			return preflux.File{}, err
		}
		defer file.Close()
		reader = file
	}
	data, err := io.ReadAll(io.LimitReader(reader, limit.Limits(a.config.Limits).OrDefault().FileSize+1))
	return preflux.File{Name: name, Data: data}, err
}

// open returns the workspace that the flags describe. Its progress is shown until done
// is called, which has to be before anything is printed.
func (a *app) open(cmd *cobra.Command) (w *preflux.Workspace, done func(), err error) {
	if err := a.configure(); err != nil {
		return nil, nil, err
	}
	var stopProgress func()
	a.config.Progress, stopProgress = a.showProgress()
	w, err = preflux.Open(cmd.Context(), a.config)
	if err != nil {
		stopProgress()
		return nil, nil, err
	}
	return w, func() {
		stopProgress()
		w.Close()
	}, nil
}

// call makes one call of the workspace that the flags describe.
func call[T any](a *app, cmd *cobra.Command, work func(*preflux.Workspace) (T, error)) (none T, err error) {
	w, done, err := a.open(cmd)
	if err != nil {
		return none, err
	}
	defer done()
	return work(w)
}
