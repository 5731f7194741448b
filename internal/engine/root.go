package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/resourceset"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// plantRoot starts the cluster as flux bootstrap would.
func (c *Cluster) plantRoot() {
	c.ownSource = cmp.Or(c.Source, object.ID{
		Kind: "GitRepository", Namespace: flux.BootstrapName, Name: flux.BootstrapName,
	})
	c.ownSource.Group = flux.SourceGroup
	c.root = &Unit{Root: true, cluster: c}
	c.defineRoot(c.implicitRoot())
}

func (c *Cluster) implicitRoot() *object.Object {
	fields := map[string]any{
		"apiVersion": flux.KustomizeGroup + "/v1", "kind": flux.Kustomization,
		"metadata": map[string]any{"name": flux.BootstrapName, "namespace": flux.BootstrapName},
		"spec": map[string]any{
			"path": "./" + c.Dir, "prune": true,
			"sourceRef": map[string]any{
				"kind": c.ownSource.Kind, "namespace": c.ownSource.Namespace, "name": c.ownSource.Name,
			},
		},
	}
	// A FluxInstance makes the real root, and may well patch it to decrypt.
	if c.Source != (object.ID{}) && !c.ClosedWorld {
		object.Map(fields, "spec")["decryption"] = map[string]any{"provider": "sops"}
	}
	if c.guessedNamespace != "" {
		object.Map(fields, "spec")["targetNamespace"] = c.guessedNamespace
	}
	if c.AppliedAs != nil {
		c.applyAsStated(fields)
	}
	manifest, _ := object.New(fields) // These fields always encode.
	return manifest
}

func (c *Cluster) applyAsStated(root map[string]any) {
	metadata, spec := object.Map(root, "metadata"), object.Map(root, "spec")
	delete(spec, "decryption")
	for key, value := range c.AppliedAs {
		if key == "name" || key == "namespace" {
			metadata[key] = value
		} else {
			spec[key] = value
		}
	}
}

// IsBareOverlay reports whether the entry is a kustomize directory with no Flux
// Kustomization in sight, so that nothing says how it is applied.
func (c *Cluster) IsBareOverlay() bool {
	return c.WithoutFlux && !c.ClosedWorld && !c.Plain && c.AppliedAs == nil &&
		kustomize.FindFile(c.Repository, c.Path()) != ""
}

// guessNamespace gives the root a targetNamespace if it has a unit without a namespace,
// as a tenant's repository has. It reports whether it did.
func (c *Cluster) guessNamespace() bool {
	objects := c.root.Result.Objects
	lacksOne := func(o *object.Object) bool { return o.Namespace == "" && flux.IsUnit(o) }
	if c.guessedNamespace != "" || !slices.ContainsFunc(objects, lacksOne) || !c.IsBareOverlay() {
		return false
	}
	var named string
	for _, o := range objects {
		named = cmp.Or(named, o.Namespace)
		if o.Is("", "Namespace") {
			named = o.Name
			break
		}
	}
	c.guessedNamespace = cmp.Or(named, "default")
	c.defineRoot(c.implicitRoot())
	return true
}

// GuessedNamespace returns the namespace that the entry is taken to be applied to, or "".
func (c *Cluster) GuessedNamespace() string { return c.guessedNamespace }

func (c *Cluster) defineRoot(manifest *object.Object) {
	root := c.root
	root.ID = manifest.ID()
	root.Definition = c.Run.define(manifest)
	root.Result = unevaluated(root.Result)
	if own := root.SourceID(); own != c.ownSource {
		c.ownSource, c.ownManifest = own, nil
	}
}

// isRoot reports whether a manifest is the real form of the root.
func (c *Cluster) isRoot(manifest *object.Object, owner *Unit) bool {
	if manifest.Kind != flux.Kustomization {
		return false
	}
	if manifest.ID() == c.root.ID && (owner == c.root || c.root.Parent != nil) {
		return true
	}
	d := c.Run.define(manifest)
	if c.root.Parent != nil || d.Target != "" || tree.Clean(d.Kustomization.Spec.Path) != c.Dir {
		return false
	}
	// Every repository has a top, so that path alone does not say whose it is.
	pathTells := c.Dir != "." && d.SourceID().Kind != "ExternalArtifact"
	return pathTells || d.SourceID() == c.ownSource || manifest.Name == flux.BootstrapName
}

// adoptRoot makes a manifest the root's definition, and reports whether that
// changed anything.
func (c *Cluster) adoptRoot(manifest Placed) bool {
	if manifest.Object == nil {
		return false
	}
	c.root.Parent = manifest.Owner
	manifest.Object = c.withEntryAsPath(manifest.Object)
	if c.Run.define(manifest.Object) == c.root.Definition {
		return false
	}
	c.defineRoot(manifest.Object)
	return true
}

// withEntryAsPath resolves a root's path that is left for the root's own variables to
// fill in. Whatever set Flux up has applied it with the entry in that place.
func (c *Cluster) withEntryAsPath(root *object.Object) *object.Object {
	spec := c.Run.define(root).Kustomization.Spec
	if spec.PostBuild == nil || !strings.Contains(spec.Path, "${") {
		return root
	}
	fields := root.Fields()
	object.Map(fields, "spec")["path"] = "./" + c.Dir
	resolved, _ := object.New(fields) // They were decoded from JSON.
	return resolved
}

// synced returns what Flux Operator makes for a FluxInstance, if it syncs this
// cluster's entry.
func (c *Cluster) synced(manifest Placed) []*object.Object {
	instance := c.Run.Instance(manifest)
	for _, made := range instance.Objects {
		if made.Kind == flux.Kustomization &&
			tree.Clean(path.Clean(c.Run.define(made).Kustomization.Spec.Path)) == c.Dir {
			return instance.Objects
		}
	}
	return nil
}

// An Instance is what Flux Operator makes of a FluxInstance.
type Instance struct {
	resourceset.Instance
	Failure     string // why it makes nothing
	FailedField object.Path
}

// Instance is kept in the cache, since patching takes a kustomize build.
func (r *Run) Instance(placed Placed) *Instance {
	digest := placed.Digest()
	instance, err := r.store.instances.Try(digest, func() (*Instance, int, error) {
		key := cache.KeyOf("instance", string(digest[:]), fmt.Sprint(r.Limits))
		if instance, found := cache.Load[*Instance](r.store.cache, cache.Renders, key); found {
			return instance, 0, nil
		}
		made, err := r.synced.Do(digest, func() (*resourceset.Instance, error) {
			return resourceset.Sync(r.Limits, placed.Object)
		})
		if err != nil {
			return nil, 0, err
		}
		instance := &Instance{Instance: *made}
		for i, o := range instance.Objects {
			instance.Objects[i] = o.Holding(placed.Placeholders)
		}
		if placed.Owner != nil && !placed.Owner.Result.Private {
			cache.Store(r.store.cache, cache.Renders, key, instance)
		}
		return instance, 0, nil
	})
	if failure, isPlaced := errors.AsType[*resourceset.Error](err); isPlaced {
		return &Instance{Failure: err.Error(), FailedField: failure.Field}
	}
	if err != nil {
		return &Instance{Failure: err.Error()}
	}
	return instance
}

// GuessedDecryption reports whether the root is taken to decrypt, though nothing
// in the repository defines it.
func (c *Cluster) GuessedDecryption() bool {
	return c.root.Parent == nil && c.AppliedAs == nil && c.root.Kustomization.Spec.Decryption != nil
}

func (c *Cluster) readSettings(s *state) flux.Settings {
	installation := flux.Installation{Gates: c.FeatureGates, Version: c.FluxVersion}
	for _, placed := range s.list("", "apps", "Deployment") {
		installation.Deployments = append(installation.Deployments, placed.Object)
	}
	for _, placed := range s.list("", flux.OperatorGroup, "FluxInstance") {
		made := c.Run.Instance(placed)
		installation.Instances = append(installation.Instances, flux.Instance{
			Namespace: placed.Namespace, Version: made.Version, Args: made.Args, Failed: made.Failure != "",
		})
	}
	return flux.NewSettings(installation)
}
