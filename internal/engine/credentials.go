package engine

import (
	"slices"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/object"
)

// around tells a fetcher what the cluster has for a source in a namespace.
func (v *view) around(namespace string) source.Cluster {
	return source.Cluster{
		Secret: func(name string) (source.Secret, bool) {
			data := v.data(object.ID{Kind: "Secret", Namespace: namespace, Name: name})
			if len(data.Values) == 0 || data.Open || len(data.known()) < len(data.Values) {
				return source.Secret{}, false
			}
			return source.Secret{Type: data.secretType(), Data: data.Values}, true
		},
		PullSecrets: func(name string) (names []string, known bool) {
			account := v.get(object.ID{Kind: "ServiceAccount", Namespace: namespace, Name: name})
			if account == nil {
				return nil, false
			}
			fields := account.Fields()
			for _, secret := range object.List(fields, "imagePullSecrets") {
				names = append(names, object.String(secret, "name"))
			}
			// Annotations are how an account is given a cloud identity.
			return names, len(names) > 0 || len(object.Map(fields, "metadata", "annotations")) == 0
		},
	}
}

// aroundChart is around, with the limits of the controller that has a source of charts.
func (v *view) aroundChart(from object.ID) source.Cluster {
	manifest := v.get(from)
	if manifest == nil { // It is the cluster's own, or a chart's dependency names it by URL.
		manifest, _ = object.New(map[string]any{ // These fields always encode.
			"apiVersion": flux.SourceGroup + "/v1", "kind": from.Kind,
			"metadata": map[string]any{"name": "undeclared", "namespace": from.Namespace},
		})
	}
	cluster, flags := v.around(from.Namespace), v.controllerOf(manifest)
	cluster.Helm = source.HelmLimits{
		Index: flags.HelmIndexMaxSize, Chart: flags.HelmChartMaxSize, ChartFile: flags.HelmChartFileMaxSize,
	}
	return cluster
}

// secretFields are those in which a source names a Secret. Without the Secret,
// source-controller does not fetch at all.
var secretFields = []object.Path{
	{"secretRef"}, {"certSecretRef"}, {"proxySecretRef"}, {"verify", "secretRef"}, {"sts", "secretRef"},
	{"sts", "certSecretRef"},
}

// needCredentials notes the Secrets and the service account that a source needs,
// whose spec is at the given field of a manifest.
func (v *view) needCredentials(manifest *object.Object, spec object.Path) {
	if manifest.Contains("serviceAccountName") {
		v.needServiceAccount(manifest, spec)
	}
	if !manifest.Contains("ecretRef") {
		return
	}
	fields := v.sharedFields(manifest)
	for _, field := range secretFields {
		at := slices.Concat(spec, field, object.Path{"name"})
		id := object.ID{Kind: "Secret", Namespace: manifest.Namespace, Name: object.String(fields, at...)}
		// Whatever set Flux up has made the Secret of the cluster's own source.
		if id.Name != "" && !watch(v, func(s *state) bool { return s.ownSecret == id }) {
			v.read(Need{ID: id, Of: manifest.ID(), Field: at})
		}
	}
}

func (v *view) needServiceAccount(manifest *object.Object, spec object.Path) {
	at, fields := spec.Child("serviceAccountName"), manifest.Fields()
	id := object.ID{Kind: "ServiceAccount", Namespace: manifest.Namespace, Name: object.String(fields, at...)}
	// A GitRepository looks for its account only to get a cloud's token.
	provider := object.String(fields, spec.Child("provider")...)
	isIgnored := manifest.Kind == "GitRepository" && provider != "azure" && provider != "aws"
	if id.Name == "" || isIgnored || v.placeholders.In(id.Name) {
		return
	}
	need := Need{ID: id, Of: manifest.ID(), Field: at, Usual: true}
	account := v.get(id)
	if account != nil || id.Name == "default" || v.cluster.IsExternal(id) {
		need.By = id
	}
	v.result.Needs = append(v.result.Needs, need)
	if account == nil || manifest.Kind == "Bucket" || manifest.Kind == "GitRepository" {
		return
	}
	for i, secret := range object.List(account.Fields(), "imagePullSecrets") {
		v.read(Need{
			ID: object.ID{Kind: "Secret", Namespace: id.Namespace, Name: object.String(secret, "name")},
			Of: id, Field: object.Path{"imagePullSecrets"}.Index(i).Child("name"),
		})
	}
}
