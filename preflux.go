// Package preflux shows what Flux will apply from a GitOps repository, whether it will
// succeed, and why. It does not need a cluster.
//
// [Open] a [Workspace], and call [Workspace.Test], [Workspace.Render] or [Workspace.Diff]
// whenever the files change. If you need only one call, use the function [Test], [Render]
// or [Diff]. A mistake in the repository is returned as a [Finding] in the result. An error
// means that Preflux could not do the work, for example because the path does not exist.
//
// A unit is a Flux Kustomization, a HelmRelease or a ResourceSet.
//
// Package [option] has the arguments of the calls, and package [result] has their results.
// Package [github.com/preflux/preflux/report] prints results in the command's formats.
//
// Calls may run concurrently. They print nothing, and only [Apply] writes to the working
// tree. Some of the libraries that they use have settings that affect the whole process:
//   - SOPS's loggers are silenced when the first encrypted file is read, because they quote it.
//   - kustomize's OpenAPI schema is loaded, and replaced while a kustomization with an
//     openapi field is built. Its built-in plugins are wrapped to count their work.
//   - Kubernetes' default feature gates are set to emulate the cluster's version, and
//     privileged containers are allowed. Calls for different versions take turns with them.
//   - kustomize, Helm and Kubernetes write their warnings to os.Stderr, log, log/slog and klog.
//   - go-git is set to use multi_ack at the first Git source, as Flux sets it, and is
//     given a proxy scheme by which its SSH connections keep the limits.
package preflux

import (
	"context"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/workspace"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// A Workspace is an open repository. Each call sees the files as they are then, and renders only the
// units whose inputs have changed. A workspace keeps only what its last few calls used, so
// it can stay open indefinitely without growing.
type Workspace struct{ inner *workspace.Workspace }

// Open returns the workspace of the directory that config names. Close it when done.
func Open(ctx context.Context, config Config) (*Workspace, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	inner, err := workspace.Open(config)
	if err != nil {
		return nil, err
	}
	return &Workspace{inner}, nil
}

// Close trims the cache on disk to its size limit.
func (w *Workspace) Close() { w.inner.Close() }

// Test predicts whether Flux can reconcile each unit, and returns the findings.
func (w *Workspace) Test(ctx context.Context, options option.Call) (*result.Report, error) {
	return w.inner.Test(ctx, options)
}

// Render returns the objects that Flux would send to the API server, grouped by unit.
// It reports only the findings that prevent a unit from being rendered, and still renders
// the other units.
func (w *Workspace) Render(ctx context.Context, options option.Render) (*result.Build, error) {
	return w.inner.Render(ctx, options)
}

// Diff predicts what merging the working tree does to a cluster that runs the base. The base
// is the revision or directory in the options, or by default the merge base with the target
// branch. Diff returns only the findings that the change adds.
func (w *Workspace) Diff(ctx context.Context, options option.Diff) (*result.Difference, error) {
	return w.inner.Diff(ctx, options)
}

// List returns the clusters, units, sources and images of the repository. It does not
// validate objects, so a unit's status says only whether the unit can be rendered.
func (w *Workspace) List(ctx context.Context, options option.Call) (*result.Report, error) {
	return w.inner.List(ctx, options)
}

// Inspect is like [Workspace.List], but also returns each selected unit's post-build variables,
// the names of its objects or its merged Helm values. Values that come from a Secret are hidden.
func (w *Workspace) Inspect(ctx context.Context, options option.Inspect) (*result.Report, error) {
	return w.inner.Inspect(ctx, options)
}

// ExplainFile returns the units that read a file, and the objects that each builds from it.
// The file is an operating system path, not a path from the top of the repository.
func (w *Workspace) ExplainFile(ctx context.Context, options option.Call, file string) ([]result.FileUse, error) {
	return w.inner.ExplainFile(ctx, options, file)
}

// Explain returns where the objects named KIND/NAME or KIND/NAMESPACE/NAME come from. Given a
// field such as spec.containers[0].image, it returns the file, patch or value that set it.
func (w *Workspace) Explain(
	ctx context.Context, options option.Call, name, field string,
) ([]result.Explanation, error) {
	return w.inner.Explain(ctx, options, name, field)
}

// Fix returns edits for the findings that have one right answer, such as a misspelt field.
// Nothing is written until you pass the edits to [Apply].
//
// Each edit is verified by rendering every cluster of the repository again, and kept
// only if nothing else changes.
func (w *Workspace) Fix(ctx context.Context, options option.Call) (*result.FixPlan, error) {
	return w.inner.Fix(ctx, options)
}

// Init returns an edit to .preflux.yaml that lists what the repository uses but does not
// create, such as a Secret made by hand. If the file exists, the edit only adds to it.
// Nothing is written until you pass the edit to [Apply].
func (w *Workspace) Init(ctx context.Context) (result.Edit, error) { return w.inner.Init(ctx) }

// IgnoreExisting is like [Workspace.Init], but also adds an ignore entry for each remaining
// finding, so that only new findings fail. The edit's Fixes lists those findings. It returns
// an error if a source cannot be reached, unless allowUnchecked is set.
func (w *Workspace) IgnoreExisting(ctx context.Context, allowUnchecked bool) (result.Edit, error) {
	return w.inner.IgnoreExisting(ctx, allowUnchecked)
}

// Kustomize returns what kustomize build prints for the workspace's directory, and the
// findings. With rootOnly, which is kustomize's default, a kustomization cannot read a file
// outside its own directory. It can never read a file outside the repository.
func (w *Workspace) Kustomize(
	ctx context.Context, options option.Call, rootOnly bool,
) ([]byte, *result.Report, error) {
	return w.inner.Kustomize(ctx, options, rootOnly)
}

// Apply writes edits to disk. It writes nothing if any of the files has changed since its edit
// was made, is a symbolic link or is not writable. If a write still fails, the error
// says which files have changed.
//
// A file is written in place, so it keeps its owner, mode and hard links. A new file
// that a build needs is added to Git's index with git add --intent-to-add.
func Apply(edits []result.Edit) error { return workspace.Apply(edits) }

// Rules returns the name, default severity and documentation of every rule.
func Rules() []result.Rule { return check.Rules() }

// DefaultCacheDir returns the cache directory that is used if the options name none, or "" if
// the user has no cache directory.
func DefaultCacheDir() string { return workspace.DefaultCacheDir() }

// Watch calls changed once at the start, and then whenever files are saved in the repository or
// in a directory of [Config].Sources. It passes the names of those files. The list is empty at the
// start, and if the operating system has dropped events. Calls never overlap, and a save during a
// call causes another call. Watch returns when the context ends or when changed returns an error.
func (w *Workspace) Watch(ctx context.Context, changed func(files []string) error) error {
	return w.inner.Watch(ctx, changed)
}
