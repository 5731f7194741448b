package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/flux"
)

// release is set by the linker for a released binary.
var release string

func version() string { return cmp.Or(release, moduleVersion(""), "(devel)") }

// moduleVersion returns the version of a linked module, or with "" of this one.
func moduleVersion(path string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, module := range info.Deps {
		if module.Path == path {
			return module.Version
		}
	}
	return info.Main.Version
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of Preflux, Flux, Helm, kustomize and Kubernetes",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintf(a.stdout,
				"preflux    %s\nFlux       2.%d\nHelm       %s\nkustomize  api %s\nKubernetes %s\n", version(),
				flux.LatestMinor,
				moduleVersion("helm.sh/helm/v4"), moduleVersion("sigs.k8s.io/kustomize/api"), apiserver.DefaultVersion)
			return err
		},
	}
}
