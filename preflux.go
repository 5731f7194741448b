// Package preflux tells, without a cluster, what Flux will apply from a GitOps
// repository, whether it will succeed, and why.
//
// [Open] a [Workspace], and call [Workspace.Test], [Workspace.Render] or
// [Workspace.Diff] as often as the files change. For a single call, [Test], [Render] and
// [Diff] do both steps. A mistake in the repository is a finding in the result; an error
// means that the job could not be done.
//
// Package [option] has what the calls take, package [result] what they return, and
// package [github.com/preflux/preflux/report] the command's formats.
//
// Calls may run at once. They print nothing, and only [Apply] writes to the working
// tree. Some of the libraries behind them keep settings for the whole process:
//   - SOPS's loggers are silenced at the first encrypted file, since they quote it.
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

// A Workspace is a repository, and the work that has been done on it. Each call reads
// the files anew, and repeats only the work that they have changed. A workspace keeps
// what its last few calls have used, so it may stay open for any length of time.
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

// Close trims the cache to its size.
func (w *Workspace) Close() { w.inner.Close() }

// Test predicts Flux's verdict on every unit, and reports what is wrong.
func (w *Workspace) Test(ctx context.Context, options option.Call) (*result.Report, error) {
	return w.inner.Test(ctx, options)
}

// Render returns the objects that Flux would send to the API server, by unit. Its
// findings are only those that keep a unit from being rendered; the other units are
// rendered all the same.
func (w *Workspace) Render(ctx context.Context, options option.Render) (*result.Build, error) {
	return w.inner.Render(ctx, options)
}

// Diff compares the working tree with a revision, a directory, or else the merge base.
// Its findings are those that the change brings.
func (w *Workspace) Diff(ctx context.Context, options option.Diff) (*result.Difference, error) {
	return w.inner.Diff(ctx, options)
}

// List returns the clusters, units, sources and images of the repository. Nothing is
// validated, so a unit's status says only whether it renders.
func (w *Workspace) List(ctx context.Context, options option.Call) (*result.Report, error) {
	return w.inner.List(ctx, options)
}

// Inspect is like [Workspace.List], but gives each selected unit its variables, the names of
// its objects or its merged values. What comes from a Secret is hidden.
func (w *Workspace) Inspect(ctx context.Context, options option.Inspect) (*result.Report, error) {
	return w.inner.Inspect(ctx, options)
}

// ExplainFile says which units read a file, and what it becomes in each. The name is the
// operating system's.
func (w *Workspace) ExplainFile(ctx context.Context, options option.Call, file string) ([]result.FileUse, error) {
	return w.inner.ExplainFile(ctx, options, file)
}

// Explain says where the objects named KIND/NAME or KIND/NAMESPACE/NAME came from or,
// given a field such as spec.containers[0].image, where that did.
func (w *Workspace) Explain(
	ctx context.Context, options option.Call, name, field string,
) ([]result.Explanation, error) {
	return w.inner.Explain(ctx, options, name, field)
}

// Fix returns the mechanical edits after which Flux itself gets it right. Nothing is
// written until they are given to [Apply].
//
// Each edit is verified by rendering every cluster of the repository again, and kept
// only if nothing else changes.
func (w *Workspace) Fix(ctx context.Context, options option.Call) (*result.FixPlan, error) {
	return w.inner.Fix(ctx, options)
}

// Init returns the edit that has .preflux.yaml declare what the repository uses and
// does not make. It only adds to an existing file. Nothing is written until the edit is
// given to [Apply].
func (w *Workspace) Init(ctx context.Context) (result.Edit, error) { return w.inner.Init(ctx) }

// IgnoreExisting is like [Workspace.Init], but also adds an entry of ignore for each finding
// that is left, so that only later ones fail. The edit's fixes are those findings. It
// fails if a source does not answer, unless allowUnchecked is set.
func (w *Workspace) IgnoreExisting(ctx context.Context, allowUnchecked bool) (result.Edit, error) {
	return w.inner.IgnoreExisting(ctx, allowUnchecked)
}

// Kustomize returns what kustomize build prints for the workspace's directory, with
// findings. With rootOnly, as by kustomize's default, a kustomization reads no file
// above its own directory. Nothing outside the repository is ever read.
func (w *Workspace) Kustomize(
	ctx context.Context, options option.Call, rootOnly bool,
) ([]byte, *result.Report, error) {
	return w.inner.Kustomize(ctx, options, rootOnly)
}

// Apply writes edits. It writes none if any file has changed since its edit was made,
// is a symbolic link or may not be written. If a write fails all the same, the error
// says which files have changed.
//
// A file is written in place, so it keeps its owner, mode and hard links. A new one
// that a build needs is made known to Git, as by git add --intent-to-add.
func Apply(edits []result.Edit) error { return workspace.Apply(edits) }

// Rules describes every rule that a finding may name.
func Rules() []result.Rule { return check.Rules() }

// DefaultCacheDir returns the cache's directory where the options name none, or "" if
// the user has no cache directory.
func DefaultCacheDir() string { return workspace.DefaultCacheDir() }

// Watch calls changed once at the start, and then after each save in the repository or in a
// directory of [Config].Sources, with the names of the files. There are none at the start, or if
// the system has lost count. Calls come one at a time, and a save during one leads to another.
// Watch returns when the context ends, or changed returns an error.
func (w *Workspace) Watch(ctx context.Context, changed func(files []string) error) error {
	return w.inner.Watch(ctx, changed)
}
