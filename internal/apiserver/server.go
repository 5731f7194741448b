// Package apiserver predicts what a Kubernetes API server says to a server-side
// apply, without a network.
//
// Call [New] for a version of Kubernetes, then [Server.Validate] on each object.
// [Normalize] is the step that kustomize-controller takes before it applies.
//
// Defaulting and validation are Kubernetes' own code: each kind's registry strategy.
// This package adds what server-side apply checks before that, and puts the answer in
// words. No problem rests on a placeholder, and none quotes the data of a Secret.
package apiserver

//go:generate go run ./generate kubernetes
//go:generate go run ./generate flux

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

// An API is a kind in one version.
type API struct {
	APIVersion, Kind string
	Namespaced       bool
}

// A builtinKind is an API with the minor versions of Kubernetes that brought
// and removed it. Zero means that there is none.
type builtinKind struct {
	API
	introduced, removed int
}

// otherKinds are those that the linked modules do not describe.
var otherKinds = []builtinKind{
	{API{"v1", "Binding", true}, 0, 0},
	{API{"apiregistration.k8s.io/v1", "APIService", false}, 10, 0},
	{API{"apiregistration.k8s.io/v1beta1", "APIService", false}, 7, 22},
	{API{"autoscaling/v2beta1", "HorizontalPodAutoscaler", true}, 8, 25},
	{API{"autoscaling/v2beta2", "HorizontalPodAutoscaler", true}, 12, 26},
	{API{"policy/v1beta1", "PodSecurityPolicy", false}, 10, 25},
	{API{"extensions/v1beta1", "PodSecurityPolicy", false}, 3, 16},
}

func (k builtinKind) servedAt(minor int) bool {
	switch {
	case minor < k.introduced, k.removed != 0 && minor >= k.removed, strings.Contains(k.APIVersion, "alpha"):
		return false
	case strings.Contains(k.APIVersion, "beta"):
		// Beta APIs that came with 1.24 or later are off by default, except for
		// new versions of flow control, which was already on. See KEP-3136.
		return k.introduced < 24 || strings.HasPrefix(k.APIVersion, "flowcontrol.")
	}
	return true
}

// A Server is one version of Kubernetes, with Flux installed. It is safe for
// concurrent use.
type Server struct {
	minor int
	// emulated is the minor version nearest to that, of those which the linked code knows.
	emulated int
	apis     []API
	// validated lets the clusters of a fleet, and both sides of a change, share their answers.
	validated memo.Map[validationKey, []Problem]
}

// New returns the server of a version such as 1.34 or v1.34.3. An empty version
// means [DefaultVersion].
func New(kubeVersion string) (*Server, error) {
	parsed, err := utilversion.ParseGeneric(cmp.Or(kubeVersion, DefaultVersion))
	if err != nil || parsed.Major() != 1 {
		return nil, fmt.Errorf("%q is not a version of Kubernetes, such as 1.34 or v1.34.3", kubeVersion)
	}
	s := &Server{minor: int(parsed.Minor())}
	s.validated.Budget = 20_000 // objects and problems
	s.emulated = min(s.minor, int(utilversion.MustParse(DefaultVersion).Minor()))
	for _, kind := range slices.Concat(generatedKinds, otherKinds) {
		if kind.servedAt(s.minor) {
			s.apis = append(s.apis, kind.API)
		}
	}
	s.apis = append(s.apis, fluxAPIs...)
	return s, nil
}

// Minor returns the y of Kubernetes 1.y.
func (s *Server) Minor() int { return s.minor }

// APIs returns the built-in kinds that are served by default, and Flux's. They must not be modified.
func (s *Server) APIs() []API { return s.apis }

// Optional reports whether a cluster may have turned on an API that is not served
// by default.
func (s *Server) Optional(apiVersion, kind string) bool {
	return slices.ContainsFunc(generatedKinds, func(k builtinKind) bool {
		return k.APIVersion == apiVersion && k.Kind == kind && k.introduced <= s.minor &&
			(k.removed == 0 || s.minor < k.removed)
	})
}

// Replacement returns the best served version of a kind whose version is not served.
func (s *Server) Replacement(apiVersion, kind string) (replacement string, found bool) {
	group := object.GroupOf(apiVersion)
	// The kinds of extensions moved to other groups, and apiVersion: v1 for
	// apps/v1 is a common slip.
	anyGroup := group == "extensions" || group == ""
	for _, api := range s.apis {
		switch {
		case api.Kind != kind:
		case api.APIVersion == apiVersion:
			return "", false
		case !anyGroup && object.GroupOf(api.APIVersion) != group:
		case !found || version.CompareKubeAwareVersionStrings(versionOf(api.APIVersion), versionOf(replacement)) > 0:
			replacement, found = api.APIVersion, true
		}
	}
	return replacement, found
}

func versionOf(apiVersion string) string {
	return apiVersion[strings.LastIndexByte(apiVersion, '/')+1:]
}

// Defines returns the APIs that a CustomResourceDefinition serves.
func Defines(crd *object.Object) []API {
	spec := object.Map(crd.Outline(), "spec")
	var apis []API
	for _, v := range object.List(spec, "versions") {
		if object.Bool(v, "served") {
			apis = append(apis, API{
				APIVersion: object.String(spec, "group") + "/" + object.String(v, "name"),
				Kind:       object.String(spec, "names", "kind"),
				Namespaced: object.String(spec, "scope") != "Cluster",
			})
		}
	}
	return apis
}

var clusterScoped = sync.OnceValue(func() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, kind := range slices.Concat(generatedKinds, otherKinds) {
		kinds[schema.GroupKind{Group: object.GroupOf(kind.APIVersion), Kind: kind.Kind}] = !kind.Namespaced
	}
	return kinds
})

// ClusterScoped reports whether a kind is built in and has no namespace.
func ClusterScoped(group, kind string) bool {
	return clusterScoped()[schema.GroupKind{Group: group, Kind: kind}]
}

// Resource returns the name of a kind in URLs, RBAC rules and policies. crd is as for
// [Server.Validate].
func Resource(o, crd *object.Object) schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(kindOf(o))
	if crd != nil {
		resource.Resource = object.String(crd.Outline(), "spec", "names", "plural")
	}
	return resource
}

func kindOf(o *object.Object) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind)
}

// PodTemplate returns where a workload has the template of its Pods, or nil.
func PodTemplate(o *object.Object) object.Path {
	switch o.Group() + "/" + o.Kind {
	case "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job",
		"/ReplicationController":
		return object.Path{"spec", "template"}
	case "batch/CronJob":
		return object.Path{"spec", "jobTemplate", "spec", "template"}
	}
	return nil
}
