// Package kustomize runs kustomize over a [tree.Tree], as Flux's
// kustomize-controller does.
//
// Call [Build]. It reads nothing but its [Input], so its result is a pure
// function of what it asks of the tree and the [Remote], and any number of
// builds run at once.
package kustomize

import (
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

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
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
	Limits  limit.Limits
}

// An Output is what a build made, and what it was made from.
type Output struct {
	Resources resmap.ResMap // nil if the build failed
	// Layers are the kustomizations that were loaded, the root first.
	Layers []*Layer
	// Files are the other files of the tree that were read, in order.
	Files []string
}

// Build runs kustomize. Even with an error, the output says what was read.
func Build(in Input) (*Output, error) {
	out, err := run(in, false)
	if errors.Is(err, errOwnSchema) {
		out, err = run(in, true)
	}
	return out, err
}

// schemaLock guards kyaml's process-wide OpenAPI schema. Ordinary builds share
// the built-in one, which is parsed once. A build with an openapi field
// replaces it, so it runs alone.
var schemaLock sync.RWMutex

var errOwnSchema = errors.New("the build needs an OpenAPI schema of its own")

// loadSchema parses the built-in schema before any build can. kyaml would do it
// on first use, but then writes maps that other builds read without a lock.
var loadSchema = sync.OnceFunc(func() { openapi.Schema() })

var builtBefore atomic.Bool

func run(in Input, alone bool) (out *Output, err error) {
	switch {
	case alone:
		schemaLock.Lock()
		defer schemaLock.Unlock()
		defer func() {
			openapi.ResetOpenAPI()
			openapi.Schema()
		}()
		loadSchema()
	// Many builds need no schema, and a small repository has only one.
	case !builtBefore.Swap(true) && schemaLock.TryLock():
		defer schemaLock.Unlock()
	default:
		schemaLock.RLock()
		defer schemaLock.RUnlock()
		loadSchema()
	}

	files := newFileSystem(in, alone)
	defer func() {
		if cause := recover(); cause != nil {
			out, err = &files.output, fmt.Errorf("kustomize gave up: %v", cause)
		}
	}()
	if err := files.prepareRoot(); err != nil {
		return &files.output, err
	}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	if in.RootOnly {
		options.LoadRestrictions = types.LoadRestrictionsRootOnly
	}
	if in.Spec == nil || files.sorted {
		options.Reorder = krusty.ReorderOptionUnspecified
	}
	resources, err := krusty.MakeKustomizer(options).Run(files, mountPoint+"/"+in.Dir)
	switch {
	case files.fault != nil:
		// kustomize takes a failed read as a cue to try something else, and
		// reports that instead.
		return &files.output, files.fault
	case err != nil:
		return &files.output, errors.New(strings.ReplaceAll(err.Error(), mountPoint+"/", ""))
	}
	files.output.Resources = resources
	return &files.output, nil
}

// A FileError is a failure that belongs to one file.
type FileError struct {
	File string
	Ref  string // the entry of that kustomization file that is at fault, if any
	Err  error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }
