package engine

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A reference is a field of one object that names another.
type reference struct {
	to    object.ID
	of    object.ID
	field object.Path
	// through are the sources that led here, for those that include others.
	through []object.ID
	// controller is the one that follows the reference.
	controller flux.Controller
}

func (r reference) onward(to object.ID, field ...string) reference {
	return reference{
		to: to, of: r.to, field: field, through: append(slices.Clip(r.through), r.to),
		controller: flux.Controller{ExternalArtifact: true},
	}
}

func (v *view) reference(kind, namespace, name string, field ...string) reference {
	id := object.ID{Group: flux.SourceGroup, Kind: kind, Namespace: cmp.Or(namespace, v.id.Namespace), Name: name}
	return reference{to: id, of: v.id, field: field, controller: v.controller()}
}

// follow returns the object that a reference names, and notes the need.
func (v *view) follow(ref reference) (*object.Object, error) {
	manifest := v.get(ref.to)
	if manifest == nil && v.placeholders.In(ref.to.String()) {
		return nil, v.unknowable(ref.of, ref.field, "the name of its source is %s", ref.to)
	}
	if manifest == nil && v.cluster.IsExternal(ref.to) {
		unknown := ref.obstacle(Unknowable, "%s exists only in the cluster", ref.to)
		unknown.Hint = fmt.Sprintf("pass its manifest with --supply, or its files with --source %s=DIR", ref.to)
		return nil, unknown
	}
	need := Need{ID: ref.to, Of: ref.of, Field: ref.field}
	if manifest != nil {
		need.By = ref.to
	}
	v.result.Needs = append(v.result.Needs, need)
	if manifest == nil {
		return nil, ref.obstacle(NeedMissing, "%s does not exist", ref.to)
	}
	v.needCredentials(manifest, object.Path{"spec"})
	return manifest, nil
}

func (r reference) obstacle(kind ObstacleKind, format string, args ...any) *Obstacle {
	return &Obstacle{Kind: kind, Of: r.of, Field: r.field, Message: fmt.Sprintf(format, args...)}
}

// permit applies the checks that a controller makes before it reads a source.
func (v *view) permit(ref reference) error {
	switch {
	case ref.to.Namespace != ref.of.Namespace && ref.controller.NoCrossNamespace:
		denied := ref.obstacle(BadReference,
			"%s is in another namespace, and its controller runs with --no-cross-namespace-refs", ref.to)
		denied.Hint = "create a copy of the source in the namespace " + ref.of.Namespace
		return denied
	case ref.to.Kind == "ExternalArtifact" && !ref.controller.ExternalArtifact:
		denied := ref.obstacle(BadReference,
			"%s cannot be read, because its controller has the ExternalArtifact feature gate off", ref.to)
		denied.Hint = "add --feature-gates=ExternalArtifact=true to the controller's arguments"
		return denied
	case slices.Contains(ref.through, ref.to):
		circular := ref.obstacle(BadReference, "%s includes itself", ref.to)
		circular.Hint = "remove this entry of include, or another in the cycle"
		return circular
	}
	return nil
}

// artifact returns the files of the source that a reference names.
func (v *view) artifact(ref reference) (*Files, error) {
	if local, found := v.localSource(ref.to); found {
		v.result.Needs = append(v.result.Needs, Need{ID: ref.to, Of: ref.of, Field: ref.field, By: ref.to})
		return v.checkout(ref, v.get(ref.to), local, "")
	}
	if v.cluster.Plain {
		return v.cluster.artifacts.Get("plain", func() *Files {
			return &Files{Artifact: source.FromTree(v.cluster.Repository, ""), Top: ".", recipe: "plain"}
		}), nil
	}
	if ref.to == watch(v, func(s *state) object.ID { return s.ownSource }) {
		v.result.Needs = append(v.result.Needs, Need{
			ID: ref.to, Of: ref.of, Field: ref.field, By: ref.to, Optional: true,
		})
		return v.checkout(ref, watch(v, func(s *state) *object.Object {
			return s.ownRules
		}), v.cluster.Repository, v.cluster.Top)
	}
	if ref.to.Kind == "ExternalArtifact" {
		return v.generatedArtifact(ref)
	}
	if policy := v.policyGenerating(ref.to); policy != nil {
		need := Need{ID: ref.to, Of: ref.of, Field: ref.field, By: policy.ID(), Generated: true}
		v.result.Needs = append(v.result.Needs, need)
		return v.checkout(ref, nil, v.cluster.Repository, v.cluster.Top)
	}
	manifest, err := v.follow(ref)
	if err != nil {
		return nil, err
	}
	if address := v.address(manifest); address != "" &&
		watch(v, func(s *state) bool { return s.ownAddress == address }) {
		return v.checkout(ref, manifest, v.cluster.Repository, v.cluster.Top)
	}
	return v.fetch(ref, manifest)
}

func (v *view) localSource(id object.ID) (tree.Tree, bool) {
	files, found := v.cluster.Sources[id.Ungrouped()]
	return files, found
}

// address is equal for sources of one repository and ref, however those are spelt.
// It is empty for a source without a URL.
func (r *Run) address(manifest *object.Object) string {
	return r.store.addresses.Get(manifest.Digest(), func() string {
		spec := object.Map(manifest.Fields(), "spec")
		if object.String(spec, "url") == "" {
			return ""
		}
		return fmt.Sprintln(manifest.Kind, repositoryAt(object.String(spec, "url")),
			refOf(manifest.Kind, object.Map(spec, "ref")))
	})
}

// repositoryAt leaves out what only says how to reach a repository.
func repositoryAt(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.ToLower(u.Host)
	if slices.Contains([]string{"22", "80", "443"}, u.Port()) {
		host = strings.ToLower(u.Hostname())
	}
	return host + strings.TrimSuffix(path.Clean("/"+u.Path), ".git")
}

// refOf returns the one field of spec.ref that Flux acts on.
func refOf(kind string, ref map[string]any) string {
	with := func(prefix, field string) string {
		if value := object.String(ref, field); value != "" {
			return prefix + value
		}
		return ""
	}
	if kind == "GitRepository" {
		return cmp.Or(with("commit ", "commit"), with("", "name"), with("refs/tags/", "tag"),
			with("range ", "semver"), with("refs/heads/", "branch"), "refs/heads/master")
	}
	return cmp.Or(with("", "digest"), with(with("filter ", "semverFilter")+" range ", "semver"), with("", "tag"),
		"latest")
}

// checkout makes an artifact of local files, by the rules of the source's
// manifest if there is one. A top says that they are the working tree's.
func (v *view) checkout(ref reference, manifest *object.Object, files tree.Tree, top string) (*Files, error) {
	spec := &sourcev1.GitRepositorySpec{}
	if manifest != nil {
		spec = &decoded[sourcev1.GitRepository](v.Run, manifest).Spec // Every kind of source has its ignore field.
	}
	includes, err := v.includes(ref, spec)
	if err != nil {
		return nil, err
	}
	origin := top
	if top == "" {
		origin = "the directory of " + ref.to.String()
	}
	// It was decoded from JSON.
	rules, _ := object.EncodeJSON([]any{origin, spec.RecurseSubmodules, spec.Ignore, spec.SparseCheckout, spec.Include})
	recipe := recipeOf(string(rules), includes)
	result, err := v.cluster.artifacts.Do(recipe, func() (*Files, error) {
		composed, err := source.Compose(tree.Sub(files, cmp.Or(top, ".")), spec, artifactsOf(includes))
		if err != nil {
			return nil, err
		}
		made := &Files{Artifact: source.FromTree(composed, ""), Own: top != "", Top: top, recipe: recipe}
		made.Dir = v.cluster.SourceDirs[ref.to.Ungrouped()]
		return made, nil
	})
	if err != nil {
		return nil, v.asObstacle(err, ref.to)
	}
	return result, nil
}

func recipeOf(rules string, inputs []*Files) string {
	key := cache.KeyOf(rules)
	for _, input := range inputs {
		key = key.With(input.recipe)
	}
	return key.Part()
}

func artifactsOf(all []*Files) []*source.Artifact {
	var artifacts []*source.Artifact
	for _, files := range all {
		artifacts = append(artifacts, files.Artifact)
	}
	return artifacts
}

func (v *view) includes(ref reference, spec *sourcev1.GitRepositorySpec) ([]*Files, error) {
	var artifacts []*Files
	for i, include := range spec.Include {
		id := object.ID{
			Group: flux.SourceGroup, Kind: "GitRepository", Namespace: ref.to.Namespace,
			Name: include.GitRepositoryRef.Name,
		}
		files, err := v.permitted(ref.onward(id, object.Path{"spec", "include"}.Index(i)...))
		if err != nil {
			return nil, err
		}
		artifacts = append(artifacts, files)
	}
	return artifacts, nil
}

func (v *view) permitted(ref reference) (*Files, error) {
	if err := v.permit(ref); err != nil {
		return nil, err
	}
	return v.artifact(ref)
}

// locatingFields say where a source is, as opposed to how it is polled.
var locatingFields = []string{"url", "ref", "endpoint", "bucketName", "prefix"}

// unknowable returns an obstacle if an unknown value says where a source is.
func unknowable(manifest *object.Object) error { return unknowableAt(manifest, nil) }

// unknowableAt is unknowable for a source that is described below a field.
func unknowableAt(manifest *object.Object, below object.Path) (obstacle error) {
	if len(manifest.Placeholders) == 0 {
		return nil
	}
	object.Leaves(manifest.Fields(), func(at object.Path, leaf any) {
		spec := below.Child("spec")
		isLocating := len(at) > len(spec) && at.HasPrefix(spec) && slices.Contains(locatingFields, at[len(spec)])
		if isLocating && manifest.Placeholders.In(object.String(leaf)) {
			obstacle = &Obstacle{
				Kind: Unknowable, Placeholders: manifest.Placeholders.Within(object.String(leaf)), Of: manifest.ID(),
				Field: slices.Clone(at), Message: fmt.Sprintf("%s of %s is %s", at, manifest.ID(), leaf),
			}
		}
	})
	return obstacle
}

func (v *view) fetch(ref reference, manifest *object.Object) (*Files, error) {
	if err := unknowable(manifest); err != nil {
		return nil, err
	}
	var artifact *source.Artifact
	var includes []*Files
	var err error
	switch around := v.around(manifest.Namespace); manifest.Kind {
	case "GitRepository":
		repository := decoded[sourcev1.GitRepository](v.Run, manifest)
		includes, err = v.includes(ref, &repository.Spec)
		if err == nil {
			artifact, err = v.Fetcher.Git(v.ctx, repository, around, artifactsOf(includes))
		}
	case "OCIRepository":
		artifact, err = v.Fetcher.OCI(v.ctx, decoded[sourcev1.OCIRepository](v.Run, manifest), around)
	case "Bucket":
		artifact, err = v.Fetcher.Bucket(v.ctx, flux.Decode[sourcev1.Bucket](manifest), around)
	default:
		err = ref.obstacle(BadReference, "a %s cannot be the source here", manifest.Kind)
	}
	if err != nil {
		return nil, v.asObstacle(err, manifest.ID())
	}
	v.noteCaveats(artifact.Caveats, manifest.ID())
	return v.filesOf(artifact, recipeOf(string(manifest.JSON()), includes), false), nil
}

// filesOf gives equal artifacts one identity, and one set of answers. One without a
// digest holds local files, and is known by its recipe.
func (v *view) filesOf(artifact *source.Artifact, recipe string, derived bool) *Files {
	known := &v.cluster.artifacts
	if digest := artifact.Digest(); digest != "" {
		known = &v.fetched
		recipe = digest + " " + artifact.Revision
	}
	return known.Get(recipe, func() *Files { return &Files{Artifact: artifact, Derived: derived, recipe: recipe} })
}

// generatedArtifact finds the ArtifactGenerator that makes an ExternalArtifact.
func (v *view) generatedArtifact(ref reference) (*Files, error) {
	var failure error
	for _, manifest := range watchList(v, func(s *state) []Placed {
		return s.list("", flux.GeneratorGroup, "ArtifactGenerator")
	}) {
		generator := flux.Decode[swapi.ArtifactGenerator](manifest.Object)
		// With a pathPattern, the names are known only after generating.
		named := slices.ContainsFunc(generator.Spec.OutputArtifacts, func(a swapi.OutputArtifact) bool {
			return a.Name == ref.to.Name
		})
		if !named && !manifest.Contains("pathPattern") {
			continue
		}
		needs := len(v.result.Needs)
		made, err := v.generate(ref, manifest.Object, generator)
		for _, one := range made.artifacts {
			if one.Name == ref.to.Name && one.Namespace == ref.to.Namespace {
				v.inherit(manifest.Owner)
				v.result.Needs = append(v.result.Needs, Need{
					ID: ref.to, Of: ref.of, Field: ref.field, By: manifest.ID(),
				})
				return v.filesOf(one.Artifact, made.recipe+ref.to.String(), made.derived), nil
			}
		}
		if err != nil && manifest.Namespace == ref.to.Namespace {
			failure = v.asObstacle(err, manifest.ID())
		} else {
			v.result.Needs = v.result.Needs[:needs]
		}
	}
	if failure != nil {
		return nil, failure
	}
	if _, err := v.follow(ref); err != nil {
		return nil, err
	}
	unreadable := ref.obstacle(Unreachable, "%s is made by a controller that Preflux does not model", ref.to)
	unreadable.Hint = fmt.Sprintf("pass its files with --source %s=DIR", ref.to)
	return nil, unreadable
}

// generated is what an ArtifactGenerator makes.
type generated struct {
	artifacts []source.Generated
	recipe    string
	derived   bool // some of its inputs are the working tree's
}

func (v *view) generate(
	ref reference, manifest *object.Object, generator *swapi.ArtifactGenerator,
) (made generated, err error) {
	sources := map[string]*source.Artifact{}
	var inputs []*Files
	for i, input := range generator.Spec.Sources {
		id := object.ID{
			Group: flux.SourceGroup, Kind: input.Kind, Namespace: cmp.Or(input.Namespace, manifest.Namespace),
			Name: input.Name,
		}
		onward := ref.onward(id, object.Path{"spec", "sources"}.Index(i)...)
		onward.of = manifest.ID()
		onward.controller.NoCrossNamespace = v.controllerOf(manifest).NoCrossNamespace
		var files *Files
		if input.Kind == "HelmChart" {
			files, err = v.chartArchive(onward)
		} else {
			files, err = v.permitted(onward)
		}
		if err != nil {
			return generated{}, err
		}
		sources[input.Alias] = files.Artifact
		inputs = append(inputs, files)
		made.derived = made.derived || files.Own || files.Derived
	}
	made.recipe = recipeOf(string(manifest.JSON()), inputs)
	made.artifacts, err = v.cluster.generated.Do(made.recipe, func() ([]source.Generated, error) {
		return source.Generate(generator, sources, v.Limits)
	})
	return made, err
}
