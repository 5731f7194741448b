package engine

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
)

// An External object is one that the user says is in the cluster.
type External struct {
	ID   object.ID
	Keys []string // of a ConfigMap or Secret; nil for any
}

// A declaration says that a ConfigMap or Secret will exist, made by some other
// controller. With no namespace in its ID, it is made in many.
type declaration struct {
	id   object.ID
	by   object.ID
	keys string // joined, so that declarations can be compared
	open bool
	// copies says in which namespaces it is, if its ID has none.
	copies replication
}

func (s *state) declarationOf(id object.ID) declaration {
	if declared, found := s.declared()[id]; found {
		return declared
	}
	if copied := s.declared()[object.ID{Kind: id.Kind, Name: id.Name}]; copied.copies.reaches(s, id.Namespace) {
		return copied
	}
	return declaration{}
}

func (v *view) declaredData(id object.ID) Data {
	declared := watch(v, func(s *state) declaration {
		return s.declarationOf(id)
	})
	if original := declared.by; original.Group == "" && original.Kind == id.Kind && original.Namespace != id.Namespace {
		return v.data(original) // It is a replicator's copy.
	}
	data := Data{Values: map[string][]byte{}, Open: declared.open, By: declared.by}
	for key := range strings.FieldsSeq(declared.keys) {
		data.Values[key] = []byte(object.Placeholder(key))
		data.Placeholders = data.Placeholders.With(object.Placeholder(key))
	}
	return data
}

// Declared reports whether something says that a ConfigMap or Secret exists.
func (c *Cluster) Declared(id object.ID) bool {
	_, found := c.state.declared()[id]
	return found
}

// Declaration returns the object that says that a ConfigMap or Secret will exist, or zero, and
// the keys that it gives that. isOpen says that there may be others.
func (c *Cluster) Declaration(id object.ID) (by object.ID, keys []string, isOpen bool) {
	declared := c.state.declarationOf(id)
	isCopy := declared.id.Namespace == "" && declared.by.Group == ""
	return declared.by, strings.Fields(declared.keys), declared.open || isCopy
}

// IsExternal reports whether the user says that an object is in the cluster.
func (c *Cluster) IsExternal(id object.ID) bool {
	return slices.ContainsFunc(c.External, func(external External) bool { return external.ID == id.Ungrouped() })
}

// IsThere reports whether an object is in the cluster before Flux does anything.
func (c *Cluster) IsThere(id object.ID) bool { return c.state.supplied[id] != nil || c.IsExternal(id) }

// Provider returns the object that declares a ConfigMap or Secret, or else id.
func (c *Cluster) Provider(id object.ID) object.ID { return cmp.Or(c.state.declared()[id].by, id) }

// DeclaredIDs lists the ConfigMaps and Secrets that other controllers make.
func (c *Cluster) DeclaredIDs() []object.ID {
	return slices.SortedFunc(maps.Keys(c.state.declared()), object.ID.Compare)
}

func (c *Cluster) declarations(s *state) map[object.ID]declaration {
	all := map[object.ID]declaration{}
	for _, kind := range slices.Sorted(maps.Keys(s.place("").byKind)) {
		for _, placed := range s.place("").byKind[kind] {
			// Most objects are of the other built-in kinds, which declare nothing and so need no entry in the store.
			if kind != "Secret" && kind != "ConfigMap" && c.IsBuiltIn(placed.Group()) {
				continue
			}
			for _, d := range c.Run.declarationsOf(placed.Object) {
				if earlier, found := all[d.id]; found { // Several may write to one Secret.
					d.keys, d.open = earlier.keys+" "+d.keys, earlier.open || d.open
				}
				all[d.id] = d
			}
		}
	}
	for _, external := range c.External {
		all[external.ID] = declaration{
			id: external.ID, by: external.ID, keys: strings.Join(external.Keys, " "), open: external.Keys == nil,
		}
	}
	return all
}

func (r *Run) declarationsOf(o *object.Object) []declaration {
	return r.store.declares.Get(o, func() []declaration {
		if !mayDeclare(o) {
			return nil
		}
		return declares(o)
	})
}

// secretMakers has the fields in which a custom resource names the Secret that
// its controller makes. An empty path stands for the resource's own name.
var secretMakers = map[string]object.Path{
	"OnePasswordItem":     nil,
	"ObjectBucketClaim":   nil,
	"VaultSecret":         nil,
	"Certificate":         {"spec", "secretName"},
	"BitwardenSecret":     {"spec", "secretName"},
	"VaultStaticSecret":   {"spec", "destination", "name"},
	"VaultDynamicSecret":  {"spec", "destination", "name"},
	"VaultPKISecret":      {"spec", "destination", "name"},
	"DopplerSecret":       {"spec", "managedSecret", "name"},
	"InfisicalSecret":     {"spec", "managedSecretReference", "secretName"},
	"AzureKeyVaultSecret": {"spec", "output", "secret", "name"},
	"Terraform":           {"spec", "writeOutputsToSecret", "name"},
}

var otherMakers = []string{
	"ExternalSecret", "ClusterExternalSecret", "SealedSecret", "SopsSecret", "SecretProviderClass", "Bundle", "Cluster",
}

func mayDeclare(o *object.Object) bool {
	if o.APIVersion == "v1" {
		return (o.Kind == "Secret" || o.Kind == "ConfigMap") && slices.ContainsFunc(replicateTo, o.Contains)
	}
	_, makes := secretMakers[o.Kind]
	return makes || slices.Contains(otherMakers, o.Kind) || !o.IsCRD() && o.Contains("writeConnectionSecretToRef")
}

var templated = regexp.MustCompile(`\{\{`)

func declares(o *object.Object) (all []declaration) {
	fields := o.Fields()
	spec := object.Map(fields, "spec")
	declare := func(kind, namespace, name string, keys []string, open bool) {
		open = open || slices.ContainsFunc(keys, templated.MatchString)
		d := declaration{
			id: object.ID{Kind: kind, Namespace: namespace, Name: name}, by: o.ID(), keys: strings.Join(keys, " "),
			open: open,
		}
		if o.APIVersion != "v1" {
			all = append(all, d)
		}
		if copies, replicated := replicationIn(fields); replicated {
			d.id.Namespace, d.copies = "", copies
			all = append(all, d)
		}
	}
	switch field, makes := secretMakers[o.Kind]; {
	case o.APIVersion == "v1":
		declare(o.Kind, "", o.Name, nil, false)
	case o.Kind == "ExternalSecret":
		keys, open := externalSecretKeys(spec)
		kind := cmp.Or(object.String(spec, "target", "manifest", "kind"), "Secret")
		declare(kind, o.Namespace, cmp.Or(object.String(spec, "target", "name"), o.Name), keys, open)
	case o.Kind == "ClusterExternalSecret":
		keys, open := externalSecretKeys(object.Map(spec, "externalSecretSpec"))
		declare("Secret", "", cmp.Or(object.String(spec, "externalSecretSpec", "target", "name"),
			object.String(spec, "externalSecretName"), o.Name), keys, open)
	case o.Kind == "SealedSecret":
		declare("Secret", o.Namespace, o.Name,
			slices.Concat(keysOf(spec, "encryptedData"), keysOf(spec, "template", "data")), false)
	case o.Kind == "SopsSecret":
		for _, template := range object.List(spec, "secretTemplates") {
			declare("Secret", o.Namespace, object.String(template, "name"),
				slices.Concat(keysOf(template, "data"), keysOf(template, "stringData")), false)
		}
	case o.Kind == "SecretProviderClass":
		for _, secret := range object.List(spec, "secretObjects") {
			declare("Secret", o.Namespace, object.String(secret, "secretName"), nil, true)
		}
	case o.Is("trust.cert-manager.io", "Bundle"):
		declare("ConfigMap", "", o.Name, nil, true)
		declare("Secret", "", o.Name, nil, true)
	case o.Is("postgresql.cnpg.io", "Cluster"):
		declare("Secret", o.Namespace, o.Name+"-app", nil, true)
		declare("Secret", o.Namespace, o.Name+"-superuser", nil, true)
	case o.Is("cluster.x-k8s.io", "Cluster"):
		declare("Secret", o.Namespace, o.Name+"-kubeconfig", nil, true)
	case makes && field == nil:
		declare("Secret", o.Namespace, o.Name, nil, true)
		if o.Kind == "ObjectBucketClaim" {
			declare("ConfigMap", o.Namespace, o.Name, nil, true)
		}
	case makes:
		declare("Secret", o.Namespace, object.String(fields, field...), nil, true)
	default:
		ref := object.Map(spec, "writeConnectionSecretToRef")
		declare("Secret", cmp.Or(object.String(ref, "namespace"), o.Namespace), object.String(ref, "name"), nil, true)
	}
	return all
}

// externalSecretKeys follows External Secrets Operator: a template's data
// replaces the fetched keys, unless its mergePolicy is Merge.
func externalSecretKeys(spec map[string]any) (keys []string, open bool) {
	template := object.Map(spec, "target", "template")
	keys, open = keysOf(template, "data"), len(object.List(template, "templateFrom")) > 0
	if len(keys) > 0 && template["mergePolicy"] != "Merge" {
		return keys, open
	}
	for _, item := range object.List(spec, "data") {
		keys = append(keys, object.String(item, "secretKey"))
	}
	return keys, open || len(object.List(spec, "dataFrom")) > 0
}

func keysOf(value any, steps ...string) []string {
	return slices.Sorted(maps.Keys(object.Map(value, steps...)))
}

// Keeps reports whether the cluster keeps its own copy of a unit's object, because
// that is supplied and the unit would only create it.
func (c *Cluster) Keeps(u *Unit, o *object.Object) bool {
	return u.Kustomization != nil && u.Target == "" && c.state.supplied[Address(o)] != nil && flux.IfNotPresent.IsOn(o)
}
