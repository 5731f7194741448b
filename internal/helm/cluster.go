package helm

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/preflux/preflux/object"
)

// capabilities is what templates see as .Capabilities. It asks the cluster only
// for what they use.
type capabilities struct {
	KubeVersion common.KubeVersion
	HelmVersion any

	// Functions hide the render from merge, which follows even unexported pointers.
	has  func(api string) bool
	list func() []string
}

func (r *render) capabilities(chart *chartv2.Chart) (*capabilities, error) {
	c := &capabilities{
		KubeVersion: common.DefaultCapabilities.KubeVersion, HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	if r.request.KubeVersion != "" {
		parsed, err := common.ParseKubeVersion(r.request.KubeVersion)
		if err != nil {
			return nil, passedThrough{fmt.Errorf("version of Kubernetes: %w", err)}
		}
		// Helm takes a real cluster's version as it is, suffix and all.
		c.KubeVersion = common.KubeVersion{Version: parsed.Version, Major: parsed.Major, Minor: parsed.Minor}
	}
	wanted := chart.Metadata.KubeVersion
	if wanted != "" && !chartutil.IsCompatibleRange(wanted, c.KubeVersion.String()) {
		failure := r.loaded.errorIn(Load, "Chart.yaml", 0, "chart %s requires kubeVersion %s, but Kubernetes is %s",
			chart.Name(), wanted, c.KubeVersion.Version)
		failure.Hint = "use a version of the chart that supports it; if the cluster runs another Kubernetes, pass " +
			"--kube-version"
		return nil, failure
	}
	var own []string // what the chart's crds/ define
	for _, crd := range r.crds {
		for _, version := range object.List(crd.fields, "spec", "versions") {
			if object.Bool(version, "served") {
				groupVersion := object.String(crd.fields, "spec", "group") + "/" + object.String(version, "name")
				own = append(own, groupVersion, groupVersion+"/"+object.String(crd.fields, "spec", "names", "kind"))
			}
		}
	}
	c.has = func(api string) bool {
		has := slices.Contains(own, api)
		if !has {
			r.ask(func(cluster Cluster) { has = cluster.HasAPI(api) })
		}
		return has
	}
	c.list = func() []string {
		all := slices.Clone(own)
		r.ask(func(cluster Cluster) { all = append(all, cluster.APIVersions()...) })
		return all
	}
	return c, nil
}

// ask calls the cluster from inside a template function, where a panic becomes
// the function's error.
func (r *render) ask(question func(Cluster)) {
	if r.request.Cluster == nil {
		return
	}
	if err := r.guard.Wait(func() { question(r.request.Cluster) }); err != nil {
		panic(err)
	}
}

// APIVersions returns the whole list, for the few templates that do more with it
// than call Has.
func (c *capabilities) APIVersions() common.VersionSet {
	all := c.list()
	slices.Sort(all)
	return slices.Compact(all)
}

// Copy returns Helm's own form.
func (c *capabilities) Copy() *common.Capabilities {
	return &common.Capabilities{
		KubeVersion: c.KubeVersion, APIVersions: c.APIVersions(), HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
}

func (c *capabilities) MarshalJSON() ([]byte, error) { return json.Marshal(c.Copy()) }

func (c *capabilities) MarshalYAML() (any, error) { return c.Copy(), nil }

func (c *capabilities) String() string { return fmt.Sprint(*c.Copy()) }

// An apiProbe stands in for the list of APIs where a template only calls Has.
type apiProbe struct{ of *capabilities }

func (p apiProbe) APIVersions() apiProbe { return p }

func (p apiProbe) Has(api string) bool { return p.of.has(api) }

// probeFunc names [probe] in templates.
const probeFunc = "_probe"

// probe swaps capabilities for an apiProbe, and leaves anything else as it is.
func probe(value reflect.Value) (reflect.Value, error) {
	if !value.IsValid() {
		return value, nil
	}
	switch held := value.Interface().(type) {
	case nil:
		return value, fmt.Errorf("nil pointer evaluating %s.APIVersions", value.Type())
	case *capabilities:
		return reflect.ValueOf(apiProbe{held}), nil
	}
	return value, nil
}

// narrowHas rewrites X.APIVersions.Has as (_probe X).APIVersions.Has, and returns
// any other node as it is.
func narrowHas(node parse.Node) parse.Node {
	suffix := []string{"APIVersions", "Has"}
	shorten := func(fields *[]string) bool {
		keep := len(*fields) - len(suffix)
		if keep < 0 || !slices.Equal((*fields)[keep:], suffix) {
			return false
		}
		*fields = (*fields)[:keep]
		return true
	}
	receiver, pos := node, node.Position()
	switch node := node.(type) {
	case *parse.FieldNode:
		if !shorten(&node.Ident) {
			return node
		} else if len(node.Ident) == 0 {
			receiver = &parse.DotNode{NodeType: parse.NodeDot, Pos: pos}
		}
	case *parse.VariableNode:
		if !shorten(&node.Ident) {
			return node
		}
	case *parse.ChainNode:
		if strings.HasPrefix(node.String(), "("+probeFunc) || !shorten(&node.Field) {
			return node
		} else if len(node.Field) == 0 {
			receiver = node.Node
		}
	default:
		return node
	}
	call := &parse.CommandNode{
		NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{parse.NewIdentifier(probeFunc).SetPos(pos), receiver},
	}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: pos, Cmds: []*parse.CommandNode{call}}
	return &parse.ChainNode{NodeType: parse.NodeChain, Pos: pos, Node: pipe, Field: suffix}
}

// lookup is the template function of that name.
func (r *render) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	if r.clusterScoped(object.GroupOf(apiVersion), kind, r.crds) {
		namespace = ""
	}
	var found []*object.Object
	r.ask(func(cluster Cluster) { found = cluster.Lookup(apiVersion, kind, namespace, name) })
	for _, crd := range r.result.CRDs {
		if crd.APIVersion == apiVersion && crd.Kind == kind && (name == "" || name == crd.Name) &&
			!slices.ContainsFunc(found, func(o *object.Object) bool { return o.Name == crd.Name }) {
			found = append(slices.Clip(found), crd)
		}
	}
	if name != "" {
		if len(found) == 0 {
			return map[string]any{}, nil
		}
		return found[0].Fields(), found[0].Err()
	}
	items := []any{}
	for _, o := range slices.SortedFunc(slices.Values(found), func(a, b *object.Object) int {
		return a.ID().Compare(b.ID())
	}) {
		items = append(items, o.Fields())
	}
	return map[string]any{
		"apiVersion": apiVersion, "kind": kind + "List", "metadata": map[string]any{"resourceVersion": "1"},
		"items": items,
	}, nil
}

// clusterScoped goes by the CRDs among documents, and then by the request.
func (r *render) clusterScoped(group, kind string, crds []*document) bool {
	for _, crd := range crds {
		if object.String(crd.fields, "spec", "group") == group &&
			object.String(crd.fields, "spec", "names", "kind") == kind {
			return object.String(crd.fields, "spec", "scope") == "Cluster"
		}
	}
	return r.request.ClusterScoped != nil && r.request.ClusterScoped(group, kind)
}
