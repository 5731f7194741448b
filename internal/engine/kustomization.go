package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/sops"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
)

// A rebuild runs a unit's kustomize build again.
type rebuild func(rewrite func(file string, k *types.Kustomization)) (*kustomize.Output, error)

// Rebuild runs a Kustomization's build again, with each kustomization file
// changed by rewrite, which may be nil. Explanations are made this way, so that
// a clean run pays nothing for them.
func (u *Unit) Rebuild(rewrite func(file string, k *types.Kustomization)) (*kustomize.Output, error) {
	if u.rebuild == nil {
		return &kustomize.Output{}, fmt.Errorf("%s has no build", u.ID)
	}
	return u.rebuild(rewrite)
}

// A kustomizationRun is one evaluation of a Kustomization.
type kustomizationRun struct {
	*view
	spec     *kustomizev1.KustomizationSpec
	keys     *sops.Keys // nil leaves stand-ins for encrypted values
	noRemote bool
	strict   bool
	// substitutes says that Flux substitutes at all: it does not without variables.
	substitutes bool
}

func (v *view) renderKustomization() (err error) {
	spec := &v.definition.Kustomization.Spec
	run := &kustomizationRun{view: v, spec: spec}
	ref := v.reference(spec.SourceRef.Kind, spec.SourceRef.Namespace, spec.SourceRef.Name, "spec", "sourceRef", "name")
	if v.outcome.Files, err = v.permitted(ref); err != nil {
		return err
	}
	if object.HasStandIn(spec.Path) {
		return v.obstacle(Unknowable, object.Path{"spec", "path"}, "spec.path is %s", spec.Path)
	}
	if spec.PostBuild != nil {
		var complete bool
		if v.outcome.Variables, complete = v.variables(spec.PostBuild); !complete && v.phase == patient {
			return errWaiting
		}
		run.strict = watch(v, func(s *state) bool { return s.settings.Strict })
		run.substitutes = v.outcome.Variables.exist() || spec.PostBuild.SubstituteStrategy == kustomizev1.SubstituteStrategyAlways
	}
	run.noRemote = watch(v, func(s *state) bool { return s.settings.NoRemoteBases })
	keys, err := run.loadKeys()
	if err != nil {
		return err
	}
	v.outcome.rebuild = func(rewrite func(string, *types.Kustomization)) (*kustomize.Output, error) {
		return run.kustomize(&inquiry{}, rewrite)
	}

	buildInputs := run.buildInputs().With(keys)
	common, _ := object.EncodeJSON(spec.CommonMetadata)
	var reads *inquiry
	rendering, err := v.memo.do(task{
		inputs: buildInputs.With(v.id.String(), string(common), fmt.Sprint(
			spec.PostBuild != nil, run.substitutes, run.strict, v.Typed, v.outcome.Variables != nil && v.outcome.Variables.Open)),
		answer: run.answer,
		render: func(asked *inquiry) (*Rendering, error) {
			reads = asked
			return run.render(buildInputs, asked)
		},
		private: func() bool {
			v.useVariables(reads.asked)
			return v.outcome.Private
		},
	})
	if err != nil {
		return err
	}
	v.useVariables(rendering.asked)
	v.adopt(rendering)
	return nil
}

// loadKeys prepares decryption, and returns what identifies the keys.
func (r *kustomizationRun) loadKeys() (identity string, err error) {
	decryption := r.spec.Decryption
	if decryption == nil {
		return "", nil
	}
	var data Data
	if decryption.SecretRef != nil {
		id := object.ID{Kind: "Secret", Namespace: r.id.Namespace, Name: decryption.SecretRef.Name}
		// The keys are never in Git in the clear, so only a closed world expects them.
		if data = r.data(id); r.ClosedWorld {
			r.need(id.Kind, id.Name, object.Path{"spec", "decryption", "secretRef", "name"}, false)
		}
	}
	if !r.Decrypt {
		return "stand-ins", nil
	}
	known := maps.Clone(data.Values)
	maps.DeleteFunc(known, func(_ string, value []byte) bool { return object.HasStandIn(string(value)) })
	if r.keys, err = sops.NewKeys(known, r.MachineKeys); err != nil {
		return "", r.obstacle(BadRender, object.Path{"spec", "decryption"}, "the decryption keys do not load: %v", err)
	}
	r.outcome.Private = true
	return fmt.Sprint(known), nil
}

func (r *kustomizationRun) buildInputs() cache.Key {
	s := r.spec
	fields, _ := object.EncodeJSON([]any{
		tree.Clean(s.Path), s.TargetNamespace, s.NamePrefix, s.NameSuffix, s.Patches, s.Images, s.Components,
		s.IgnoreMissingComponents, s.BuildMetadata, r.noRemote,
	})
	return cache.KeyOf("kustomization", string(fields), r.outcome.Files.Digest(), fmt.Sprint(r.Limits, r.cluster.Plain, r.cluster.RootOnly))
}

func (r *kustomizationRun) answer(q question) string {
	switch q.Topic {
	case aboutVariable:
		return r.answerVariable(q.Subject)
	case aboutCRD:
		return digests(r.crd(parts(q.Subject)[0], parts(q.Subject)[1])) + r.cluster.KubeVersion
	case aboutRemoteBase:
		artifact, dir, err := r.Fetcher.RemoteBase(r.ctx, q.Subject)
		if err != nil {
			return err.Error()
		}
		return artifact.Digest() + artifact.Revision + dir
	case aboutRemoteFile:
		return r.answerRemoteFile(q.Subject)
	}
	return r.outcome.Files.answer(q)
}

func (v *view) answerRemoteFile(url string) string {
	data, err := v.Fetcher.File(v.ctx, url)
	return cache.KeyOf(string(data), fmt.Sprint(err)).Part()
}

// crd returns the repository's definition of a kind, if it has one.
func (v *view) crd(apiVersion, kind string) []*object.Object {
	target := v.definition.Target
	return watchList(v, func(s *state) []*object.Object {
		if served := s.place(target).apis()[apiVersion+"/"+kind]; len(served) > 0 {
			return []*object.Object{served[0].CRD.Object}
		}
		return nil
	})
}

func digests(objects []*object.Object) string {
	var all []byte
	for _, o := range objects {
		digest := o.Digest()
		all = append(all, digest[:]...)
	}
	return string(all)
}

// render builds, unless another unit or an earlier round already has, and then
// does what Flux does to each object.
func (r *kustomizationRun) render(buildInputs cache.Key, reads *inquiry) (rendering *Rendering, err error) {
	build, err := r.builds.do(task{inputs: buildInputs, answer: r.answer, render: r.build})
	if err != nil {
		return nil, err
	}
	for _, q := range build.asked {
		reads.ask(q.Topic, q.Subject)
	}
	rendering = &Rendering{Failure: build.Failure, Summary: build.Summary, fleeting: build.fleeting}
	if r.cluster.Plain && build.Failure == "" {
		rendering.Objects, rendering.Printed = build.built.objects, build.Printed
	} else if build.Failure == "" {
		r.Busy(func() { err = r.finish(build.built, reads, rendering) })
	}
	return rendering, err
}

func (r *kustomizationRun) build(reads *inquiry) (rendering *Rendering, err error) {
	if _, err := r.outcome.Files.Tree(); err != nil { // This may download, so it takes no core.
		return nil, r.asObstacle(err, r.definition.SourceID())
	}
	r.Busy(func() {
		var out *kustomize.Output
		if out, err = r.kustomize(reads, nil); err == nil {
			rendering, err = summarize(out, r.Typed)
		}
		if err == nil && r.cluster.Plain {
			rendering.Printed, err = out.Resources.AsYaml()
		}
	})
	failure, fetching := errors.AsType[*source.Error](err)
	switch {
	case fetching && failure.Unreachable:
		return nil, &Obstacle{Kind: Unreachable, Of: r.id, Field: object.Path{"spec", "path"}, Message: err.Error(), Hint: failure.Hint}
	case err != nil:
		return &Rendering{Failure: err.Error(), fleeting: fetching}, nil
	}
	return rendering, nil
}

func (r *kustomizationRun) kustomize(reads *inquiry, rewrite func(string, *types.Kustomization)) (*kustomize.Output, error) {
	files, err := r.outcome.Files.watchedBy(reads)
	if err != nil {
		return &kustomize.Output{}, err
	}
	in := kustomize.Input{Tree: files, Dir: tree.Clean(r.spec.Path), Spec: r.spec, Rewrite: rewrite, Limits: r.Limits}
	if r.cluster.Plain {
		in.Spec, in.RootOnly = nil, r.cluster.RootOnly
	}
	if !r.noRemote {
		in.Remote = kustomize.Through(r.ctx, r.Fetcher, func(isBase bool, ref string) {
			if isBase {
				reads.ask(aboutRemoteBase, ref)
			} else {
				reads.ask(aboutRemoteFile, ref)
			}
		})
	}
	if r.spec.Decryption != nil {
		in.Decrypt = r.keys.File
	}
	return kustomize.Build(in)
}

// Read lists the files of its artifact that a render read.
func (r *Rendering) Read() []string {
	var names []string
	for _, q := range r.asked {
		if q.Topic == aboutFile {
			names = append(names, q.Subject)
		}
	}
	return slices.Clip(names)
}
