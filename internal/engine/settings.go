package engine

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// Settings are the parts of Flux's own setup that change what it does.
type Settings struct {
	// Version is Flux's, as the repository states it, or empty.
	Version string
	// Minor is the y of Flux 2.y.
	Minor int

	Strict           bool
	ExternalArtifact bool
	AdditiveCEL      bool
	Helm3Defaults    bool
	NoDigestTracking bool
	NoCrossNamespace bool
	NoRemoteBases    bool
}

// The release of Flux that is modelled, and those in which defaults changed.
const (
	LatestMinor = 10
	strictSince = 9
	helm4Since  = 8
)

// A fixed minor version, as opposed to a range such as 2.x or >=2.5.
var fixedMinor = regexp.MustCompile(`^[v~=]?2\.(\d+)(\.|$)`)

func (c *Cluster) readSettings(s *state) Settings {
	settings := Settings{Minor: LatestMinor, ExternalArtifact: true}
	var args []string
	for _, controller := range s.place("").byKind["Deployment"] {
		if controller.Name != "kustomize-controller" && controller.Name != "helm-controller" {
			continue
		}
		fields := controller.Fields()
		if object.String(fields, "metadata", "labels", "app.kubernetes.io/part-of") == "flux" {
			settings.Version = object.String(fields, "metadata", "labels", "app.kubernetes.io/version")
		}
		settings.ExternalArtifact = false
		for _, arg := range object.List(fields, "spec", "template", "spec", "containers", "0", "args") {
			args = append(args, object.String(arg))
		}
	}
	for _, manifest := range s.list("", OperatorGroup, "FluxInstance") {
		instance := c.Engine.Instance(manifest)
		settings.Version = instance.Version
		settings.ExternalArtifact = slices.Contains(instance.Components, "source-watcher")
		args = append(args, instance.ControllerArgs...)
	}
	if match := fixedMinor.FindStringSubmatch(settings.Version); match != nil {
		settings.Minor, _ = strconv.Atoi(match[1])
	}
	if strings.HasPrefix(settings.Version, "v0.") {
		settings.Minor = 0
	}
	settings.Strict, settings.Helm3Defaults = settings.Minor >= strictSince, settings.Minor < helm4Since

	gates := map[string]bool{}
	for _, arg := range args {
		switch flag, value, _ := strings.Cut(arg, "="); flag {
		case "--no-cross-namespace-refs":
			settings.NoCrossNamespace = value != "false"
		case "--no-remote-bases":
			settings.NoRemoteBases = value != "false"
		case "--feature-gates":
			for gate := range strings.SplitSeq(value, ",") {
				name, on, _ := strings.Cut(gate, "=")
				gates[strings.TrimSpace(name)], _ = strconv.ParseBool(on)
			}
		}
	}
	maps.Copy(gates, c.FeatureGates)
	for name, setting := range settings.gates() {
		if on, set := gates[name]; set {
			*setting = on
		}
	}
	return settings
}

func (s *Settings) gates() map[string]*bool {
	return map[string]*bool{
		"StrictPostBuildSubstitutions": &s.Strict,
		"ExternalArtifact":             &s.ExternalArtifact,
		"AdditiveCELDependencyCheck":   &s.AdditiveCEL,
		"UseHelm3Defaults":             &s.Helm3Defaults,
		"DisableChartDigestTracking":   &s.NoDigestTracking,
	}
}

// Gates returns the feature gates that change what Flux applies.
func (s Settings) Gates() map[string]bool {
	gates := map[string]bool{}
	for name, on := range s.gates() {
		gates[name] = *on
	}
	return gates
}
