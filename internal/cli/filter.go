package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/internal/kustomize"
)

func (a *app) kustomize() *cobra.Command {
	var outputFile, restrictor string
	cmd := &cobra.Command{
		Use:     "kustomize [DIR]",
		Short:   "Build a directory like kustomize build, and report findings on standard error",
		Example: "  preflux kustomize apps/production | preflux envsubst --strict",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if restrictor != "LoadRestrictionsRootOnly" && restrictor != "LoadRestrictionsNone" {
				return fmt.Errorf("--load-restrictor must be LoadRestrictionsRootOnly or LoadRestrictionsNone, not %q",
					restrictor)
			}
			a.config.Path = append(args, ".")[0]
			var printed []byte
			built, err := call(a, cmd, func(w *preflux.Workspace) (built *preflux.Report, err error) {
				printed, built, err = w.Kustomize(cmd.Context(), a.options, restrictor == "LoadRestrictionsRootOnly")
				return built, err
			})
			if err != nil {
				return err
			}
			if outputFile == "" || a.outputFromEnvironment {
				_, err = a.stdout.Write(printed)
			} else if printed != nil || !built.Failed {
				err = writeKustomized(outputFile, printed)
			}
			return errors.Join(err, a.conclude(built))
		},
	}
	cmd.Flags().StringVarP(&outputFile, "output", "o", "",
		"write to this `file`; if it is a directory, write a file for each object in it")
	cmd.Flags().StringVar(&restrictor, "load-restrictor", "LoadRestrictionsRootOnly",
		"set to LoadRestrictionsNone to let a kustomization read files outside its directory")
	a.failOnFlag(cmd)
	a.fetchFlags(cmd.Flags())
	return cmd
}

func writeKustomized(name string, printed []byte) error {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return os.WriteFile(name, printed, 0o666) //nolint:gosec // As kustomize does.
	}
	files, err := kustomize.Split(printed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	for file, data := range files {
		err = errors.Join(err, root.WriteFile(file, data, 0o666))
	}
	return err
}

func (a *app) envsubst() *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "envsubst",
		Short: "Substitute environment variables into standard input, like flux envsubst",
		Long: `Substitute environment variables into standard input, like flux envsubst. Unlike
that command, it skips a YAML document that is labelled or annotated with
kustomize.toolkit.fluxcd.io/substitute: disabled. Findings go to standard error.`,
		Example: "  kustomize build apps | TAG=1.10 preflux envsubst --strict --substitution typed",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			input, err := a.read("-")
			if err != nil {
				return err
			}
			variables := map[string]string{}
			for _, entry := range os.Environ() {
				name, value, _ := strings.Cut(entry, "=")
				variables[name] = value
			}
			output, found, err := preflux.Envsubst(input, variables, strict, preflux.Options{
				Substitution: a.options.Substitution, FailOn: a.options.FailOn, Limits: a.config.Limits,
			})
			if err != nil {
				return err
			}
			// What follows in a pipe would apply it.
			if !found.Failed {
				_, err = a.stdout.WriteString(output)
			}
			return errors.Join(err, a.conclude(found))
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on a variable that is not set and has no default")
	a.substitutionFlag(cmd)
	a.failOnFlag(cmd)
	a.limitFlags(cmd.Flags())
	return cmd
}
