package engine

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/sops"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// Rebuild runs a Kustomization's build again, with each kustomization file
// changed by rewrite, which may be nil. Explanations are made this way, so that
// a clean run pays nothing for them. Only [kustomize.Output.Fields] gives objects whole.
func (u *Unit) Rebuild(rewrite func(file string, k *types.Kustomization)) (*kustomize.Output, error) {
	if u.Result.kustomization == nil {
		return &kustomize.Output{}, fmt.Errorf("%s has no build", u.ID)
	}
	return u.Result.kustomization.kustomize(&inquiry{}, &buildNotes{isForFields: true}, rewrite)
}

// A kustomizationRun is one evaluation of a Kustomization.
type kustomizationRun struct {
	*view
	spec  *kustomizev1.KustomizationSpec
	flags flux.Controller
	// keys are nil where encrypted values get placeholders.
	keys         *sops.Keys
	keysIdentity string
	// substitutes says that Flux substitutes at all: it does not without variables.
	substitutes bool
	// withoutCopies keeps replacements and vars from reading Secrets.
	withoutCopies bool
}

func (v *view) renderKustomization() (err error) {
	spec := &v.definition.Kustomization.Spec
	run := &kustomizationRun{view: v, spec: spec, flags: v.controller()}
	ref := v.reference(spec.SourceRef.Kind, spec.SourceRef.Namespace, spec.SourceRef.Name, "spec", "sourceRef", "name")
	if v.result.Files, err = v.permitted(ref); err != nil {
		return err
	}
	if v.definition.Manifest.Placeholders.In(spec.Path) {
		return v.unknowable(v.id, object.Path{"spec", "path"}, "spec.path is %s", spec.Path)
	}
	if spec.PostBuild != nil {
		variables, complete := v.variables(spec.PostBuild)
		v.result.Variables = variables
		if !complete && v.phase == awaitingVariables {
			return errWaiting
		}
		run.substitutes = variables.exist() || spec.PostBuild.SubstituteStrategy == kustomizev1.SubstituteStrategyAlways
	}
	if err := run.loadKeys(); err != nil {
		return err
	}
	v.result.kustomization = run
	rendering, err := run.remembered()
	if err != nil {
		return err
	}
	v.useVariables(rendering.asked)
	v.result.Rendering = rendering
	return nil
}

// remembered renders, unless an equal Kustomization has been rendered before.
func (r *kustomizationRun) remembered() (*Rendering, error) {
	buildInputs := r.buildInputs()
	var reads *inquiry
	rendering, err := r.do(&r.store.renders, task{
		inputs: buildInputs.With(r.finishInputs().Part()),
		answer: r.answer,
		render: func(asked *inquiry) (*Rendering, error) {
			reads = asked
			return r.render(buildInputs, asked)
		},
		private: func() bool {
			r.useVariables(reads.questions())
			return r.result.Private
		},
	})
	if err == nil && rendering.Build.Unreachable != nil {
		obstacle := *rendering.Build.Unreachable
		obstacle.Of = r.id
		return nil, &obstacle
	}
	return rendering, err
}

// finishInputs are those of the steps that follow the build.
func (r *kustomizationRun) finishInputs() cache.Key {
	common, _ := object.EncodeJSON(r.spec.CommonMetadata) // It was decoded from JSON.
	variables := r.result.Variables
	how := fmt.Sprint(r.spec.PostBuild != nil, r.substitutes, r.flags.Strict, r.Typed,
		variables != nil && variables.Open)
	return cache.KeyOf(r.id.String(), string(common), how, fmt.Sprint(r.definition.Manifest.Placeholders))
}

// withoutKeys identifies decryption that leaves placeholders.
const withoutKeys = "placeholders"

// loadKeys prepares decryption.
func (r *kustomizationRun) loadKeys() (err error) {
	decryption := r.spec.Decryption
	if decryption == nil {
		return nil
	}
	at := object.Path{"spec", "decryption"}
	var data Data
	switch {
	case decryption.SecretRef != nil:
		id := object.ID{Kind: "Secret", Namespace: r.id.Namespace, Name: decryption.SecretRef.Name}
		data = r.read(Need{ID: id, Of: r.id, Field: at.Child("secretRef", "name"), Usual: true})
	case r.flags.SOPSAgeSecret != "":
		id := object.ID{Kind: "Secret", Namespace: r.flags.Namespace, Name: r.flags.SOPSAgeSecret}
		data = r.read(Need{ID: id, Of: r.id, Field: at, Usual: true})
	}
	if !r.Decrypt {
		r.keysIdentity = withoutKeys
		return nil
	}
	known := data.known()
	if decryption.SecretRef == nil { // Flux takes only age keys from the controller's Secret.
		maps.DeleteFunc(known, func(name string, _ []byte) bool { return path.Ext(name) != ".agekey" })
	}
	if r.keys, err = sops.NewKeys(known, r.MachineKeys); err != nil {
		return r.obstacle(BadRender, at, "the decryption keys do not load: %v", err)
	}
	r.keysIdentity, r.result.Private = fmt.Sprint(known), true
	return nil
}

// isPlain reports whether the build has neither patches nor decryption.
func (r *kustomizationRun) isPlain() bool { return len(r.spec.Patches) == 0 && r.keysIdentity == "" }

func (r *kustomizationRun) buildInputs() cache.Key {
	if r.isPlain() {
		return r.plainInputs()
	}
	inputs := []string{r.keysIdentity}
	for _, patch := range r.spec.Patches { // These are long, and encoding them would take most of the time.
		target, _ := object.EncodeJSON(patch.Target)
		inputs = append(inputs, patch.Patch, string(target))
	}
	return r.plainInputs().With(inputs...)
}

// plainInputs are those of the build without its patches and decryption.
func (r *kustomizationRun) plainInputs() cache.Key {
	s := r.spec
	fields, _ := object.EncodeJSON([]any{
		tree.Clean(s.Path), s.TargetNamespace, s.NamePrefix, s.NameSuffix, s.Images, s.Components,
		s.IgnoreMissingComponents, s.BuildMetadata, r.flags.NoRemoteBases, r.withoutCopies,
	})
	how := fmt.Sprint(r.Limits, r.cluster.Plain, r.cluster.RootOnly)
	return cache.KeyOf("kustomization", string(fields), r.result.Files.Digest(), how)
}

func (r *kustomizationRun) answer(q question) string {
	switch q.Topic {
	case aboutVariable:
		value, placeholders, set := r.result.Variables.value(q.Subject)
		return fmt.Sprintf("%t %q %s", set, placeholders, value)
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
	return r.result.Files.answer(q)
}

func (v *view) answerRemoteFile(url string) string {
	data, err := v.Fetcher.File(v.ctx, url)
	if err != nil {
		return err.Error()
	}
	return cache.KeyOf(string(data)).Part()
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
	build := r.equalPlainBuild()
	if build == nil {
		build, err = r.do(&r.store.builds, task{inputs: buildInputs, answer: r.answer, render: r.build})
	}
	if err != nil {
		return nil, err
	}
	reads.askAll(build.asked)
	if build.Build.Unreachable != nil {
		return &Rendering{Build: build.Build, transient: build.transient}, nil
	}
	rendering = &Rendering{
		Build: Build{Failure: build.Build.Failure, Summary: build.Build.Summary}, transient: build.transient,
	}
	if r.cluster.Plain && build.Build.Failure == "" {
		rendering.Objects, rendering.Build.Printed = build.built.objects, build.Build.Printed
	} else if build.Build.Failure == "" {
		r.Busy(func() { err = r.finish(build.built, reads, rendering) })
	}
	return rendering, err
}

// equalPlainBuild returns a build of the same files without patches and decryption, if that has been
// done and those would change nothing. Otherwise it returns nil.
func (r *kustomizationRun) equalPlainBuild() *Rendering {
	if r.isPlain() {
		return nil
	}
	plain := r.done(&r.store.builds, task{inputs: r.plainInputs(), answer: r.answer})
	if plain == nil || plain.built == nil ||
		!plain.built.kinds.AreUntouchedBy(r.spec.Patches, r.store.patches, r.Limits) {
		return nil
	}
	return plain
}

func (r *kustomizationRun) build(reads *inquiry) (rendering *Rendering, err error) {
	if _, err := r.result.Files.Tree(); err != nil { // This may download, so it takes no core.
		return nil, r.asObstacle(err, r.definition.SourceID())
	}
	notes := &buildNotes{isForFields: !r.cluster.Plain && !r.Typed}
	r.Busy(func() {
		var out *kustomize.Output
		if out, err = r.kustomize(reads, notes, nil); err == nil {
			rendering, err = summarize(out, r.Typed)
		}
		if err == nil {
			rendering.Build.Summary.Copies = notes.copies.found
			rendering.built.placeholders = object.Placeholders{}.With(notes.decryptor.Issued...)
		}
		if err == nil && !notes.hasCiphertext {
			rendering.built.kinds = out.Kinds
		}
		if err == nil && r.cluster.Plain {
			rendering.Build.Printed, err = out.Resources.AsYaml()
		}
	})
	failure, fetching := errors.AsType[*source.Error](err)
	switch {
	case fetching && failure.Unreachable:
		unreachable := &Obstacle{
			Kind: Unreachable, Field: object.Path{"spec", "path"}, Message: err.Error(), Hint: failure.Hint,
			Host: failure.Host,
		}
		// If the failure is an answer, it is kept for as long as the host gives that answer.
		isAnswer := slices.ContainsFunc(reads.questions(), func(q question) bool {
			return r.answer(q) == failure.Error()
		})
		return &Rendering{Build: Build{Unreachable: unreachable}, transient: !isAnswer}, nil
	case err != nil:
		// The clock and the heap back up a build's budget, and they depend on the machine's load.
		_, pastLimit := errors.AsType[*limit.Error](err)
		return &Rendering{Build: Build{Failure: err.Error()}, transient: fetching || pastLimit}, nil
	}
	return rendering, nil
}

// buildNotes are what is learnt from the files that kustomize reads.
type buildNotes struct {
	copies    copyWatch
	decryptor sops.Decryptor
	// isForFields says that the objects are wanted only as fields, and not as YAML.
	isForFields bool
	// hasCiphertext says that a build without decryption has read a file that one with it would decrypt.
	hasCiphertext bool
}

func (n *buildNotes) leaveEncrypted(name string, data []byte, env bool) ([]byte, error) {
	plain, err := new(sops.Decryptor).File(name, data, env)
	n.hasCiphertext = n.hasCiphertext || err != nil || !bytes.Equal(plain, data)
	return data, nil
}

func (r *kustomizationRun) kustomize(
	reads *inquiry, notes *buildNotes, rewrite func(string, *types.Kustomization),
) (*kustomize.Output, error) {
	files, err := r.result.Files.watchedBy(reads)
	if err != nil {
		return &kustomize.Output{}, err
	}
	notes.copies.prevent, notes.decryptor.Keys = r.withoutCopies, r.keys
	files = copyWatchedTree{files, &notes.copies}
	in := kustomize.Input{
		Tree: files, Dir: tree.Clean(r.spec.Path), Spec: r.spec, Rewrite: rewrite, Limits: r.Limits, Context: r.ctx,
		BlocksAside: notes.isForFields, Decrypt: notes.leaveEncrypted, Patches: r.store.patches,
	}
	// A single cluster seldom builds a base twice, so keeping copies would only cost it time.
	if r.clusters.Load() > 1 {
		in.IsOneOfMany, in.Bases = true, r.store.bases
	}
	if r.cluster.Plain {
		in.Spec, in.RootOnly = nil, r.cluster.RootOnly
	}
	if !r.flags.NoRemoteBases {
		remote := kustomize.Through(r.ctx, r.Fetcher, func(isBase bool, ref string) {
			if isBase {
				reads.ask(aboutRemoteBase, ref)
			} else {
				reads.ask(aboutRemoteFile, ref)
			}
		})
		in.Remote = copyWatchedRemote{remote, &notes.copies}
	}
	if r.spec.Decryption != nil {
		in.Decrypt = notes.decryptor.File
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

// LookedFor lists the names in its artifact that a render listed or asked the
// kind of, whether or not they exist.
func (r *Rendering) LookedFor() []string {
	var names []string
	for _, q := range r.asked {
		if q.Topic == aboutKind || q.Topic == aboutListing {
			names = append(names, q.Subject)
		}
	}
	return names
}
