package engine

import (
	"slices"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/object"
)

// A Caveat is a way in which Flux may fare otherwise with something that a unit reads.
type Caveat struct {
	source.Caveat
	// Of is the object that has the caveat's field.
	Of object.ID
}

// noteCaveats notes those of a source whose spec is below a field of an object.
func (v *view) noteCaveats(caveats []source.Caveat, of object.ID, below ...string) {
	for _, caveat := range caveats {
		caveat.Field = slices.Concat(below, caveat.Field)
		v.result.Caveats = append(v.result.Caveats, Caveat{caveat, of})
	}
}

// noteRemoteCaveats notes those of what a render has fetched by URL. They are looked
// up afterwards, since the render may have come from the cache.
func (v *view) noteRemoteCaveats() {
	for _, q := range v.result.asked {
		var artifact *source.Artifact
		field := object.Path{"spec", "path"}
		switch {
		case q.Topic == aboutRemoteBase:
			artifact, _, _ = v.Fetcher.RemoteBase(v.ctx, q.Subject) // The render has reported any failure.
		case q.Topic == aboutDependency && v.result.release != nil:
			about := parts(q.Subject)
			artifact, _ = v.dependency(v.result.release.chart.namespace, about[0], about[1], about[2])
			field = object.Path{"spec", "chart"}
		}
		if artifact == nil {
			continue
		}
		for _, caveat := range artifact.Caveats {
			caveat.Field = field
			switch {
			case caveat.Kind != source.NeedsLogin:
			case q.Topic == aboutRemoteBase: // Some mount a login into the controller's Pod.
				caveat.Kind = source.Suspect
				caveat.Hint = "a remote base has no secretRef: make it a GitRepository, and use spec.include"
			default:
				caveat.Hint = "add a HelmRepository with that URL and a secretRef, in the namespace of the chart's " +
					"source"
			}
			v.result.Caveats = append(v.result.Caveats, Caveat{caveat, v.id})
		}
	}
}

// Probe makes the artifact of a source or generator that a unit applies, as if the
// unit read it. The result has only an obstacle, needs and caveats.
func (c *Cluster) Probe(u *Unit, manifest *object.Object) *Result {
	v := c.view(u)
	if err := v.probe(manifest); err != nil {
		v.result.Obstacle = v.asObstacle(err, manifest.ID())
	}
	return v.result
}

// ProbeRemote fetches a source even if the working tree stands for it. It returns nil if that works.
func (c *Cluster) ProbeRemote(u *Unit, manifest *object.Object) *Obstacle {
	v := c.view(u)
	if _, err := v.fetch(reference{to: manifest.ID(), of: manifest.ID()}, manifest); err != nil {
		return v.asObstacle(err, manifest.ID())
	}
	return nil
}

func (v *view) probe(manifest *object.Object) error {
	ref := reference{to: manifest.ID(), of: manifest.ID()}
	switch manifest.Kind {
	case "ArtifactGenerator":
		_, err := v.generate(ref, manifest, flux.Decode[swapi.ArtifactGenerator](manifest))
		return err
	case "HelmChart":
		_, err := v.declaredChart(ref)
		return err
	case "HelmRepository":
		// Nothing reconciles one of type oci, so it needs nothing.
		if flux.Decode[sourcev1.HelmRepository](manifest).Spec.Type == sourcev1.HelmRepositoryTypeOCI {
			return nil
		}
		repository, err := v.helmRepository(ref)
		if err != nil {
			return err
		}
		caveats, err := v.Fetcher.Index(v.ctx, repository, v.aroundChart(ref.to))
		v.noteCaveats(caveats, ref.to)
		return err
	}
	files, err := v.artifact(ref)
	if err == nil && !files.IsArchive() {
		_, err = files.Tree()
	}
	return err
}
