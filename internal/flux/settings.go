package flux

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/preflux/preflux/object"
)

// Settings are the parts of Flux's own setup that change what it does.
type Settings struct {
	// Version is Flux's, as the user or the repository states it, or empty.
	Version string
	// Minor is the y of Flux 2.y.
	Minor int
	// Overridden says that the user states another release than the repository installs.
	Overridden bool

	// running has the controllers that the repository shows, by their program.
	// There are several of one where Flux is sharded.
	running map[string][]Controller
	// complete says that no other controller runs.
	complete bool
	gates    map[string]bool // those that the user states
}

// Flux's programs.
const (
	kustomizeController = "kustomize-controller"
	helmController      = "helm-controller"
	sourceController    = "source-controller"
	sourceWatcher       = "source-watcher"
)

// programs has the controller that reconciles each API group.
var programs = map[string]string{
	KustomizeGroup: kustomizeController,
	HelmGroup:      helmController,
	SourceGroup:    sourceController,
	GeneratorGroup: sourceWatcher,
}

// A Controller is the flags of one of Flux's controllers.
type Controller struct {
	Namespace string // where it runs

	Strict           bool
	ExternalArtifact bool
	AdditiveCEL      bool
	Helm3Defaults    bool
	NoDigestTracking bool

	NoCrossNamespace bool
	NoRemoteBases    bool
	SOPSAgeSecret    string
	DefaultAccount   string

	OwnNamespaceOnly bool
	LabelSelector    string

	// These are source-controller's limits in bytes, or zero for its defaults.
	HelmIndexMaxSize, HelmChartMaxSize, HelmChartFileMaxSize int64
}

// The release of Flux that is modelled, and those in which defaults changed.
const (
	LatestMinor = 10
	strictSince = 9
	helm4Since  = 8
)

// A fixed minor version, as opposed to a range such as 2.x or >=2.5.
var fixedMinor = regexp.MustCompile(`^[v~=]?2\.(\d+)(\.|$)`)

// A deployed controller is one as its manifest has it.
type deployed struct {
	program, namespace string
	args               []string
}

// An Installation is what a repository shows of Flux's own setup.
type Installation struct {
	// Deployments are all of the cluster's. Those that are not Flux's are passed over.
	Deployments []*object.Object
	Instances   []Instance
	// Gates are the feature gates that the user states.
	Gates map[string]bool
	// Version is the one that the user states, if any.
	Version string
}

// An Instance is how a FluxInstance has the controllers run.
type Instance struct {
	Namespace, Version string
	Args               map[string][]string // by the name of each Deployment
	Failed             bool
}

// NewSettings reads the version and the flags of the controllers.
func NewSettings(installation Installation) Settings {
	settings := Settings{running: map[string][]Controller{}, gates: installation.Gates}
	var all []deployed
	for _, deployment := range installation.Deployments {
		if found, version, isFlux := readDeployment(deployment); isFlux {
			all = append(all, found)
			settings.Version = cmp.Or(version, settings.Version)
		}
	}
	for _, instance := range installation.Instances {
		settings.Version = instance.Version
		settings.complete = !instance.Failed
		for _, name := range slices.Sorted(maps.Keys(instance.Args)) {
			all = append(all, deployed{programOf(name), instance.Namespace, instance.Args[name]})
		}
	}
	if stated := installation.Version; stated != "" {
		settings.Overridden = minorOf(stated) != minorOf(settings.Version)
		settings.Version = stated
	}
	settings.Minor = minorOf(settings.Version)
	for _, one := range all {
		settings.running[one.program] = append(settings.running[one.program], settings.parse(one))
	}
	return settings
}

var release = regexp.MustCompile(`^v?[02]\.\d{1,3}(\.\d+)?$`)

// CheckVersion returns an error unless a text names a release of Flux.
func CheckVersion(version string) error {
	if !release.MatchString(version) {
		return fmt.Errorf("%q is not a version of Flux, such as 2.10 or v2.8.3", version)
	}
	return nil
}

// GuessesStrictness reports whether substitution is strict only because nothing says
// which Flux runs.
func (s Settings) GuessesStrictness() bool {
	_, isStated := s.gates["StrictPostBuildSubstitutions"]
	return s.Version == "" && !isStated
}

func minorOf(version string) int {
	if strings.HasPrefix(strings.TrimPrefix(version, "v"), "0.") {
		return 0
	}
	match := fixedMinor.FindStringSubmatch(version)
	if match == nil {
		return LatestMinor
	}
	minor, _ := strconv.Atoi(match[1]) // One that overflows is taken as the largest.
	return minor
}

// programOf returns the controller that a Deployment of this name, or a shard of
// one, may run.
func programOf(name string) string {
	for _, program := range programs {
		if name == program || strings.HasPrefix(name, program+"-") {
			return program
		}
	}
	return ""
}

func readDeployment(o *object.Object) (found deployed, version string, isFlux bool) {
	program := programOf(o.Name)
	if program == "" {
		return found, "", false
	}
	fields := o.Fields()
	containers := object.List(fields, "spec", "template", "spec", "containers")
	i := slices.IndexFunc(containers, func(container any) bool {
		return object.String(container, "name") == "manager" ||
			strings.HasPrefix(path.Base(object.String(container, "image")), program)
	})
	if len(containers) == 0 || i < 0 && o.Name != program {
		return found, "", false
	}
	found = deployed{program: program, namespace: o.Namespace}
	container := containers[max(i, 0)]
	for _, arg := range slices.Concat(object.List(container, "command"), object.List(container, "args")) {
		if text := object.String(arg); !o.Placeholders.In(text) {
			found.args = append(found.args, text)
		}
	}
	if object.String(fields, "metadata", "labels", "app.kubernetes.io/part-of") == "flux" {
		version = object.String(fields, "metadata", "labels", "app.kubernetes.io/version")
	}
	return found, version, true
}

// parse reads arguments as the controllers do, which is with pflag.
func (s Settings) parse(d deployed) Controller {
	controller := s.defaults()
	controller.Namespace = d.namespace

	flags := pflag.NewFlagSet(d.program, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolVar(&controller.NoCrossNamespace, "no-cross-namespace-refs", false, "")
	flags.BoolVar(&controller.NoRemoteBases, "no-remote-bases", false, "")
	flags.StringVar(&controller.SOPSAgeSecret, "sops-age-secret", "", "")
	flags.StringVar(&controller.DefaultAccount, "default-service-account", "", "")
	flags.StringVar(&controller.LabelSelector, "watch-label-selector", "", "")
	flags.Int64Var(&controller.HelmIndexMaxSize, "helm-index-max-size", 0, "")
	flags.Int64Var(&controller.HelmChartMaxSize, "helm-chart-max-size", 0, "")
	flags.Int64Var(&controller.HelmChartFileMaxSize, "helm-chart-file-max-size", 0, "")
	watchesAll := flags.Bool("watch-all-namespaces", true, "")
	lists := flags.StringArray("feature-gates", nil, "")
	_ = flags.Parse(d.args) // The flags before a bad one are all that can be known.

	controller.OwnNamespaceOnly = !*watchesAll
	gates := map[string]bool{}
	for gate := range strings.SplitSeq(strings.Join(*lists, ","), ",") {
		name, value, _ := strings.Cut(gate, "=")
		gates[strings.TrimSpace(name)], _ = strconv.ParseBool(strings.TrimSpace(value))
	}
	controller.setGates(gates)
	controller.setGates(s.gates)
	return controller
}

func (s Settings) defaults() Controller {
	return Controller{Namespace: BootstrapName, Strict: s.Minor >= strictSince, Helm3Defaults: s.Minor < helm4Since}
}

// unseen returns a controller that the repository does not show. Whoever writes
// an ExternalArtifact for it has turned that gate on.
func (s Settings) unseen() Controller {
	controller := s.defaults()
	controller.ExternalArtifact = true
	controller.setGates(s.gates)
	return controller
}

// ControllerOf returns the controller that reconciles one of Flux's objects. If
// none does, it returns one of those that pass it over.
func (s Settings) ControllerOf(o *object.Object) (_ Controller, reconciles bool) {
	program, isFlux := programs[o.Group()]
	running := s.running[program]
	if len(running) == 0 {
		return s.unseen(), !isFlux || !s.complete
	}
	i := slices.IndexFunc(running, func(controller Controller) bool { return controller.watches(o) })
	return running[max(i, 0)], i >= 0
}

// Program returns the name of the controller that is for an object's kind.
func Program(o *object.Object) string { return programs[o.Group()] }

func (c Controller) watches(o *object.Object) bool {
	if c.OwnNamespaceOnly && o.Namespace != c.Namespace {
		return false
	}
	if c.LabelSelector == "" {
		return true
	}
	selector, err := labels.Parse(c.LabelSelector)
	if err != nil {
		return false // The controller does not start.
	}
	own := labels.Set{}
	for key, value := range object.Map(o.Outline(), "metadata", "labels") {
		own[key] = object.String(value)
		if o.Placeholders.In(own[key]) && strings.Contains(c.LabelSelector, key) {
			return true
		}
	}
	return selector.Matches(own)
}

func (c *Controller) gates() map[string]*bool {
	return map[string]*bool{
		"StrictPostBuildSubstitutions": &c.Strict,
		"ExternalArtifact":             &c.ExternalArtifact,
		"AdditiveCELDependencyCheck":   &c.AdditiveCEL,
		"UseHelm3Defaults":             &c.Helm3Defaults,
		"DisableChartDigestTracking":   &c.NoDigestTracking,
	}
}

func (c *Controller) setGates(gates map[string]bool) {
	if len(gates) == 0 {
		return
	}
	for name, setting := range c.gates() {
		if on, set := gates[name]; set {
			*setting = on
		}
	}
}

// Gates returns the feature gates that change what Flux applies: helm-controller's
// own two, and the rest as kustomize-controller has them.
func (s Settings) Gates() map[string]bool {
	first := func(program string) Controller { return append(slices.Clip(s.running[program]), s.unseen())[0] }
	merged, helm := first(kustomizeController), first(helmController)
	merged.Helm3Defaults, merged.NoDigestTracking = helm.Helm3Defaults, helm.NoDigestTracking
	gates := map[string]bool{}
	for name, on := range merged.gates() {
		gates[name] = *on
	}
	return gates
}
