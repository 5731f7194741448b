// Package kustomize runs kustomize over a [tree.Tree], as Flux's
// kustomize-controller does.
//
// Call [Build]. It reads nothing but its [Input], so its result is a pure
// function of what it asks of the tree and the [Remote], and any number of
// builds run at once. Each has a budget, which is charged for every file that
// kustomize loads and every generator and transformer that it runs.
package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// An Input says what to build.
type Input struct {
	Tree tree.Tree
	Dir  string
	// Spec is merged into the root file, which is generated if there is none.
	// Without it, the build is that of the kustomize command.
	Spec *kustomizev1.KustomizationSpec
	// RootOnly keeps each kustomization from reading files above its directory.
	RootOnly bool
	Remote   Remote // nil refuses remote bases and files
	// Decrypt, if set, is given the inputs of secret generators and patch files.
	Decrypt func(name string, data []byte, env bool) ([]byte, error)
	// Rewrite, if set, may change each kustomization before kustomize sees it.
	// It must replace slices and maps, not write into them.
	Rewrite func(file string, k *types.Kustomization)
	// BlocksAside makes the build faster by keeping the schemas of CRDs, and the data of very
	// long ConfigMaps, out of its resources. Only [Output.Fields] then gives an object whole.
	BlocksAside bool
	Limits      limit.Limits
	// Patches and Bases, if set, are shared with other builds.
	Patches *Patches
	Bases   *Bases
	// IsOneOfMany says that other builds are about to run beside this one.
	IsOneOfMany bool
	// Context, if set, ends the build early.
	Context context.Context

	name          string  // what errors call the build, if not by its directory
	mostAllowance float64 // if set, the most time that the build gets for its size
}

// An Output is what a build made, and what it was made from.
type Output struct {
	Resources resmap.ResMap // nil if the build failed
	// Layers are the kustomizations that were loaded, the root first.
	Layers []*Layer
	// Files are the other files of the tree that were read, in order.
	Files []string
	// Kinds is set for a build without spec.patches, if it shows what such patches would meet.
	Kinds *Kinds

	allowance float64               // the time that the build got for its size
	root      types.Kustomization   // the first layer, as kustomize gets it
	aside     map[string]asideBlock // by the word that stands for each
}

// Build runs kustomize. Even with an error, the output says what was read. Past
// a limit, the error wraps a [*limit.Error].
func Build(in Input) (*Output, error) {
	in.Limits = in.Limits.OrDefault()
	in.Context = cmp.Or(in.Context, context.Background())
	var needs needs
	for {
		out, err := run(in, needs)
		switch {
		case errors.Is(err, errOwnSchema) && !needs.ownSchema:
			needs.ownSchema = true
		case errors.Is(err, errVars) && !needs.vars:
			needs.vars = true
		case errors.Is(err, errStandInMisread):
			in.Bases = nil
		case errors.Is(err, errLarge) && !needs.inOnePiece:
			if joined := buildInParts(in, out); joined != nil {
				return joined, nil
			}
			needs.inOnePiece = true
		case len(out.aside) > 0 && !isStopped(in, err) && (err != nil || !out.standInsAreIntact()):
			in.BlocksAside = false
		default:
			return out, err
		}
	}
}

// isStopped reports whether a build has ended for a reason that a second one would meet as well.
func isStopped(in Input, err error) bool {
	_, pastLimit := errors.AsType[*limit.Error](err)
	return pastLimit || in.Context.Err() != nil
}

// needs are what a build must prepare for at its start, though any layer may be
// the one to show the need. The build then starts again.
type needs struct{ ownSchema, vars, inOnePiece bool }

// schemaLock guards kyaml's process-wide OpenAPI schema. Ordinary builds share
// the built-in one, which is parsed once. A build with an openapi field
// replaces it, so it runs alone.
var schemaLock sync.RWMutex

var errOwnSchema = errors.New("the build needs an OpenAPI schema of its own")

// loadSchema parses the built-in schema before any build can. kyaml would do it
// on first use, but then writes maps that other builds read without a lock.
var loadSchema = sync.OnceFunc(func() { openapi.Schema() })

// hasOwnSchema says that the one build under way has replaced the schema.
var builtBefore, hasOwnSchema atomic.Bool

// lockSchema takes the schema lock, and returns the function that releases it.
func lockSchema(alone, isOneOfMany bool) (unlock func()) {
	switch {
	case alone:
		schemaLock.Lock()
		loadSchema()
		hasOwnSchema.Store(true)
		return func() {
			hasOwnSchema.Store(false)
			openapi.ResetOpenAPI()
			openapi.Schema()
			schemaLock.Unlock()
		}
	// Many builds need no schema, and a small repository has only one.
	case !builtBefore.Swap(true) && !isOneOfMany && schemaLock.TryLock():
		return schemaLock.Unlock
	}
	schemaLock.RLock()
	loadSchema()
	return schemaLock.RUnlock
}

// run builds under a guard, whose clock ends the work that the budget cannot count.
func run(in Input, needs needs) (*Output, error) {
	finished := make(chan *Output, 1)
	err := guard.Run(in.Context, in.Limits, buildName(in), func(g *guard.Guard) error {
		files := newFileSystem(in, needs, g)
		defer func() { finished <- &files.output }()
		var unlock func()
		stop := g.Wait(func() { unlock = lockSchema(needs.ownSchema, in.IsOneOfMany) })
		if unlock != nil {
			defer unlock()
		}
		if stop != nil {
			return stop
		}
		return files.build()
	})
	out := &Output{} // if the guard has left the build behind
	select {
	case out = <-finished:
	default:
	}
	if err == nil {
		return out, nil
	}
	out.Resources = nil
	if panicked, ok := errors.AsType[*guard.Panic](err); ok {
		return out, fmt.Errorf("kustomize gave up: %v", panicked.Value)
	}
	if _, pastLimit := errors.AsType[*limit.Error](err); pastLimit {
		err = atRoot(in, err)
	}
	return out, err
}

func buildName(in Input) string {
	if in.name != "" {
		return in.name
	}
	return "the build of " + cmp.Or(FindFile(in.Tree, in.Dir), in.Dir)
}

// atRoot blames an error on the build as a whole, unless it has a place.
func atRoot(in Input, err error) error {
	if file := FindFile(in.Tree, in.Dir); file != "" {
		return inFile(file, err)
	}
	if isPlaced(err) {
		return err
	}
	return &SpecError{Field: object.Path{"spec", "path"}, Message: err.Error(), Err: err}
}

func (f *fileSystem) build() error {
	in := f.in
	if err := f.prepareRoot(); err != nil {
		return err
	}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	if in.RootOnly {
		options.LoadRestrictions = types.LoadRestrictionsRootOnly
	}
	if in.Spec == nil || f.sorted {
		options.Reorder = krusty.ReorderOptionUnspecified
	}
	defer f.register(options.PluginConfig)()
	resources, err := krusty.MakeKustomizer(options).Run(f, mountPoint+"/"+in.Dir)
	switch {
	case f.fault != nil:
		// kustomize takes a failed read as a cue to try something else, and
		// reports that instead.
		return f.fault
	case len(f.sharing.pending) > 0:
		return errStandInMisread
	case err != nil:
		return errors.New(strings.ReplaceAll(err.Error(), mountPoint+"/", ""))
	}
	// Names that kustomize copied into their references have not been counted yet.
	if err := f.budget.remeasure(resources.Resources()...); err != nil {
		return err
	}
	f.output.Resources, f.output.Kinds = resources, f.kindsAtSpecPatches(resources.Resources())
	f.output.allowance = f.budget.allowance(f.budget.spent.objects)
	return nil
}

// A FileError is a failure that belongs to one file.
type FileError struct {
	File string
	Ref  string // the entry of that kustomization file that is at fault, if any
	Err  error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }
