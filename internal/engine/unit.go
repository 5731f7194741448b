package engine

import (
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/resourceset"
	"github.com/preflux/preflux/object"
)

// A Unit is a Kustomization, HelmRelease or ResourceSet in one cluster.
type Unit struct {
	ID object.ID
	*flux.Definition
	// Parent made the definition. It is nil for the root, unless the root
	// manages itself, and for a supplied unit.
	Parent *Unit
	// Root marks the unit that the cluster starts from.
	Root   bool
	Result *Result

	cluster    *Cluster
	generation int
	repeats    int // the rounds in which it was evaluated, and no fewer units were than before
	prefetched bool
}

// A Result is what came of evaluating a unit against one state.
type Result struct {
	// Rendering is empty if there is an obstacle, or the unit is skipped.
	*Rendering
	Obstacle *Obstacle
	Needs    []Need
	Caveats  []Caveat
	// Skipped says that the unit is suspended. It is rendered only if it has been active before.
	Skipped bool
	// Action is what helm-controller does with a release.
	Action Action
	// Private says that the render was made from supplied or decrypted values.
	Private bool

	Files     *Files     // a Kustomization's artifact, or the one that holds a chart
	Variables *Variables // of a Kustomization with postBuild
	Values    *Values    // of a HelmRelease

	inputs  cache.Key // of a release: equal keys render alike in equal clusters
	waiting bool      // to be evaluated again in the next phase
	holds   []func(*state) bool

	// One of these is the evaluation, if it got as far as rendering. It can render
	// again with other inputs.
	kustomization *kustomizationRun
	release       *releaseRun
	resourceSet   *resourceSetRun

	// rerolled and randomSecrets are set if a chart has made random values.
	rerolled, randomSecrets func() map[*object.Object]*object.Object
}

// A Rendering is the pure part of a result, which the cache keeps.
type Rendering struct {
	// Objects are what Flux sends.
	Objects []*object.Object
	// APIs has what each CRD among the objects defines, by its name.
	APIs map[string][]apiserver.API

	// Only the one for the unit's kind is set.
	Build   Build
	Release Release
	Set     Set

	key       cache.Key
	asked     []question
	transient bool      // it may come out otherwise next time, so it does not outlast the run
	built     *built    // in the memo of builds only
	finished  *finished // in the memo of finished objects only

	indexOnce sync.Once
	index     map[object.ID]*object.Object
}

// A Build is what is known of a Kustomization beside its objects.
type Build struct {
	// Failure says why kustomize built nothing.
	Failure string
	// Unreachable is set in the memo only, if a remote base or file was not to be had.
	Unreachable *Obstacle
	// Unsent are the objects that were built, but are marked to be left alone.
	Unsent  []*object.Object
	Remarks []Remark
	// BuiltAs has the identity that kustomize gave an object, where substitution
	// then changed it.
	BuiltAs map[object.ID]object.ID
	// Issued are the placeholders that substitution put in for variables.
	Issued  object.Placeholders
	Summary Summary
	// Printed is the output of a plain build.
	Printed []byte
}

// A Release is what is known of a HelmRelease beside its objects.
type Release struct {
	// Chart is nil if the chart did not render. Its lists of objects have moved to the rendering.
	Chart   *helm.Result
	Failure *helm.Error
	// AssumedAPIs are those without which the chart refuses to render.
	AssumedAPIs []string
}

// A Set is what is known of a ResourceSet beside its objects.
type Set struct {
	// Origins has, for each object, the field with its template.
	Origins []object.Path
	// AssumedInputs names the providers whose inputs only the cluster has.
	AssumedInputs []string
	// ReadsOwn are the set's own objects that it copies from before it has applied them.
	ReadsOwn []resourceset.Read
	// sumsSecret says that an object has a checksum of a Secret.
	sumsSecret bool
}

// Key identifies the rendering by all that it was made from. It is zero if the
// rendering was not made through the memo.
func (r *Rendering) Key() cache.Key { return r.key }

// noteAPIs saves a run from the cache from parsing any CRD.
func (r *Rendering) noteAPIs() {
	r.APIs = map[string][]apiserver.API{}
	for _, o := range r.Objects {
		if o.IsCRD() {
			r.APIs[o.Name] = apiserver.Defines(o)
		}
	}
}

// A Remark is something that happened to one object while it was rendered.
type Remark struct {
	Kind   RemarkKind
	Object object.ID
	Path   object.Path
	Detail string
	// IsOnlyNear says, for DroppedField, that no other field than Detail comes near.
	IsOnlyNear bool
	// Problem is set for Substituted.
	Problem postbuild.Problem
}

// A RemarkKind says what a [Remark] is about.
type RemarkKind uint8

// The kinds of remark.
const (
	Substituted   RemarkKind = iota
	DroppedField             // Detail is the nearest declared field
	DroppedLabels            // Path is the label or annotation that is not a string
	DroppedObject            // it has no name, kind or apiVersion left
	Duplicate                // substitution gave two objects one identity
	Ciphertext               // it is sent as SOPS ciphertext
	Undecrypted              // it is a SOPS Secret that Flux refuses
	Undecryptable            // Detail says why decryption failed
)

// A Need is another object that a unit reads.
type Need struct {
	ID object.ID
	// Field names it, in the object Of: the unit's own definition or a source.
	Of    object.ID
	Field object.Path

	Optional bool
	// Usual says that it is seldom in Git, so that its absence is not worth a warning.
	Usual bool
	// By is the object that provides it: itself, or one that declares it. It is
	// zero if nothing does.
	By object.ID
	// Generated says that it is a source which By is taken to generate, for the working tree.
	Generated bool
}

// Found reports whether something provides what is needed.
func (n Need) Found() bool { return n.By != object.ID{} }

// An Obstacle is why a unit could not be rendered at all.
type Obstacle struct {
	Kind ObstacleKind
	// Field, in the object Of, is at fault.
	Of      object.ID
	Field   object.Path
	Line    int // within the field's text, or 0
	Message string
	Hint    string
	// Host is the one that an unreachable source is at, if the fault is a host's.
	Host string
	// Placeholders stand for the values that an unknowable unit needs.
	Placeholders object.Placeholders
}

func (o *Obstacle) Error() string { return o.Message }

// An ObstacleKind says whose fault an [Obstacle] is.
type ObstacleKind uint8

// The kinds of obstacle.
const (
	NeedMissing  ObstacleKind = iota // one of the unit's needs says what
	BadReference                     // the definition asks for what cannot be had
	BadSource                        // the source does not hold what is asked of it
	BadRender                        // a template fails, or a limit is passed
	Unreachable                      // Preflux could not do its job
	Unknowable                       // it depends on a value that is not known
)

// Cluster returns the cluster that the unit is in.
func (u *Unit) Cluster() *Cluster { return u.cluster }

// Failed reports whether nothing could be rendered.
func (u *Unit) Failed() bool {
	return u.Result.Obstacle != nil || u.Result.Build.Failure != "" || u.Result.Release.Failure != nil
}

// Ancestors returns the units that made u, the nearest first.
func (u *Unit) Ancestors() []*Unit {
	var chain []*Unit
	for !u.Root && u.Parent != nil {
		u = u.Parent
		chain = append(chain, u)
	}
	return chain
}

// Object returns the rendered object with the given identity, or nil.
func (r *Rendering) Object(id object.ID) *object.Object {
	r.indexOnce.Do(func() {
		r.index = make(map[object.ID]*object.Object, len(r.Objects))
		for _, o := range slices.Backward(slices.Concat(r.Objects, r.Build.Unsent)) {
			r.index[o.ID()] = o
		}
	})
	return r.index[id]
}

// Retypes reports whether a unit's substitution changes the type of any field.
func Retypes(u *Unit) bool {
	return slices.ContainsFunc(u.Result.Build.Remarks, func(r Remark) bool {
		return r.Kind == Substituted && r.Problem.Cause == postbuild.Retyped
	})
}

// Managed returns the objects that are in the unit's inventory or release.
func (r *Rendering) Managed() []*object.Object {
	return slices.DeleteFunc(slices.Clone(r.Objects), func(o *object.Object) bool { return o.Role != object.Managed })
}
