package preflux

import (
	"context"
	"net"

	"github.com/preflux/preflux/internal/workspace"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Options are for the functions that open a workspace, make one call and close it. Each
// field is documented under the same name in [option.Config], [option.Call], [option.Render] or
// [option.Diff]. The zero value looks at every cluster below the working directory.
type Options struct {
	Path            string
	Base, PathOrig  string
	Select          Selector
	Clusters, Files []string

	KubeVersion    string
	FluxVersion    string
	APIVersions    []string
	FeatureGates   map[string]bool
	Supply         []File
	Sources        map[string]string
	Mirrors        map[string]string
	ClosedWorld    bool
	Decrypt        bool
	Untrusted      bool
	Substitution   string
	FailOn         string
	AllowUnchecked bool

	ShowSecrets, AllowUnknown, WithYAML, OneCluster bool
	SkipKinds                                       []string
	NoStrip                                         bool
	StripAttrs, StripFields                         []string

	CacheDir         string
	NoCache, Offline bool
	Limits           Limits
	Dial             func(ctx context.Context, network, address string) (net.Conn, error)
	Progress         func(found, finished int)
}

func (o Options) config() Config {
	return Config{
		Path: o.Path, KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, FeatureGates: o.FeatureGates,
		Supply: o.Supply, Sources: o.Sources, ClosedWorld: o.ClosedWorld, Decrypt: o.Decrypt, Untrusted: o.Untrusted,
		CacheDir: o.CacheDir, NoCache: o.NoCache, Offline: o.Offline, Limits: o.Limits,
		FluxVersion: o.FluxVersion, Mirrors: o.Mirrors, Dial: o.Dial, Progress: o.Progress,
	}
}

func (o Options) call() option.Call {
	return option.Call{
		Base: o.Base, PathOrig: o.PathOrig, Select: o.Select, Substitution: o.Substitution, FailOn: o.FailOn,
		Clusters: o.Clusters, Files: o.Files, AllowUnchecked: o.AllowUnchecked,
	}
}

func once[T any](ctx context.Context, options Options, call func(*Workspace) (T, error)) (none T, err error) {
	w, err := Open(ctx, options.config())
	if err != nil {
		return none, err
	}
	defer w.Close()
	return call(w)
}

// Test is a single call of [Workspace.Test].
func Test(ctx context.Context, options Options) (*Report, error) {
	return once(ctx, options, func(w *Workspace) (*Report, error) { return w.Test(ctx, options.call()) })
}

// Render is a single call of [Workspace.Render].
func Render(ctx context.Context, options Options) (*Build, error) {
	return once(ctx, options, func(w *Workspace) (*Build, error) {
		return w.Render(ctx, option.Render{
			Call: options.call(), ShowSecrets: options.ShowSecrets, AllowUnknown: options.AllowUnknown,
			WithYAML: options.WithYAML, OneCluster: options.OneCluster, SkipKinds: options.SkipKinds,
		})
	})
}

// Diff is a single call of [Workspace.Diff].
func Diff(ctx context.Context, options Options) (*Difference, error) {
	return once(ctx, options, func(w *Workspace) (*Difference, error) {
		return w.Diff(ctx, option.Diff{
			Call: options.call(), NoStrip: options.NoStrip, StripAttrs: options.StripAttrs,
			StripFields: options.StripFields, SkipKinds: options.SkipKinds,
		})
	})
}

// List is a single call of [Workspace.List].
func List(ctx context.Context, options Options) (*Report, error) {
	return once(ctx, options, func(w *Workspace) (*Report, error) { return w.List(ctx, options.call()) })
}

// Explain is a single call of [Workspace.Explain].
func Explain(ctx context.Context, options Options, name, field string) ([]Explanation, error) {
	return once(ctx, options, func(w *Workspace) ([]Explanation, error) {
		return w.Explain(ctx, options.call(), name, field)
	})
}

// Fix is a single call of [Workspace.Fix]. It returns the edits, and what [Test] will report
// after they are applied. The edits contain whole files, including any Secrets in them.
func Fix(ctx context.Context, options Options) ([]Edit, *Report, error) {
	plan, err := once(ctx, options, func(w *Workspace) (*result.FixPlan, error) { return w.Fix(ctx, options.call()) })
	if plan == nil {
		return nil, nil, err
	}
	return plan.Edits, plan.Left, err
}

// Init is a single call of [Workspace.Init].
func Init(ctx context.Context, options Options) (Edit, error) {
	return once(ctx, options, func(w *Workspace) (Edit, error) { return w.Init(ctx) })
}

// Kustomize is a single call of [Workspace.Kustomize].
func Kustomize(ctx context.Context, options Options, rootOnly bool) (printed []byte, report *Report, err error) {
	report, err = once(ctx, options, func(w *Workspace) (report *Report, err error) {
		printed, report, err = w.Kustomize(ctx, options.call(), rootOnly)
		return report, err
	})
	return printed, report, err
}

// Envsubst returns what flux envsubst prints for the input, but skips the
// documents that disable substitution. With strict, a variable that is not set is an
// error. Of the options, it uses Substitution, KubeVersion, FailOn and Limits.
func Envsubst(input File, variables map[string]string, strict bool, options Options) (string, *Report, error) {
	return workspace.Envsubst(input, variables, strict, options.config(), options.call())
}
