package helm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/plaintemplate"
	"github.com/preflux/preflux/object"
)

// A Renderer renders releases, and is safe for concurrent use. It keeps what was
// used lately, by content, so that releases of one chart share their work.
type Renderer struct {
	limits limit.Limits

	charts    memo.Map[chartKey, *loaded]
	templates memo.Map[source, *parsed]
	schemas   memo.Map[string, *valuesSchema]
	decoded   memo.Map[source, any]    // what fromYaml has read
	encoded   memo.Map[string, string] // what toYaml has printed
	patterns  memo.Map[string, *regexp.Regexp]
}

// NewRenderer returns a renderer that has kept nothing yet.
func NewRenderer(limits limit.Limits) *Renderer {
	r := &Renderer{limits: limits.OrDefault()}
	r.charts.Budget = 24 << 20
	r.templates.Budget = 24 << 20
	r.schemas.Budget = 16 << 20
	r.decoded.Budget = 4 << 20
	r.encoded.Budget = 4 << 20
	r.patterns.Budget = 1 << 20
	return r
}

// Forget drops all that the renderer has kept.
func (r *Renderer) Forget() {
	now := time.Now()
	r.charts.ForgetUnusedSince(now)
	r.templates.ForgetUnusedSince(now)
	r.schemas.ForgetUnusedSince(now)
	r.decoded.ForgetUnusedSince(now)
	r.encoded.ForgetUnusedSince(now)
	r.patterns.ForgetUnusedSince(now)
}

// Render returns what Flux sends for a release. A failure of the chart or the
// release is an [*Error]. Errors of the request's own functions are wrapped, and
// a cancelled context gives its cause.
//
// If the values only break the chart's schema, and the chart renders all the
// same, there is a result as well as the error.
func (r *Renderer) Render(ctx context.Context, request Request) (*Result, error) {
	var l *loaded
	err := recovered(func() (err error) {
		l, err = r.withDependencies(request.Chart)
		return err
	})
	if err != nil {
		return nil, classify(ctx, Load, err)
	}
	run, err := r.attempt(ctx, request, l, false)
	if errors.Is(err, plaintemplate.ErrDeclined) {
		run, err = r.attempt(ctx, request, l, true)
	}
	if err != nil {
		return nil, identified(classify(ctx, Template, err), request.Chart, l)
	}
	if run.violation != nil {
		return run.result, identified(run.violation, request.Chart, l)
	}
	return run.result, nil
}

func (r *Renderer) attempt(ctx context.Context, request Request, l *loaded, byLibrary bool) (*render, error) {
	run := &render{
		Renderer: r, request: request, action: request.action(), loaded: l, owners: map[*common.File]*loaded{},
		byLibrary: byLibrary,
	}
	return run, guard.Run(ctx, r.limits, "chart "+l.chart.Name(), run.all)
}

// identified adds to a failure which chart it is about.
func identified(err error, chart Chart, l *loaded) error {
	failure, own := errors.AsType[*Error](err)
	if !own {
		return err
	}
	named := *failure // It may be one that a memo shares.
	named.ChartName = l.chart.Name()
	named.ChartVersion, _ = versionOf(chart, l.chart.Metadata.Version) // If that fails, it is the failure.
	return &named
}

// recovered keeps a panic in a library from ending the process.
func recovered(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &guard.Panic{Value: value}
		}
	}()
	return work()
}

// classify turns any error into one that Render may return.
func classify(ctx context.Context, stage Stage, err error) error {
	if passed, ok := errors.AsType[passedThrough](err); ok {
		return passed.error
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if breach, ok := errors.AsType[*limit.Error](err); ok {
		return &Error{Stage: Limit, Message: breach.Error(), Limit: breach}
	}
	return &Error{Stage: stage, Message: oneLine(err.Error())}
}

// A render is the state of one call of Render.
type render struct {
	*Renderer
	request Request
	action  action
	loaded  *loaded
	guard   *guard.Guard
	owners  map[*common.File]*loaded
	// byLibrary says that text/template runs the templates, because package plaintemplate has declined one.
	byLibrary bool

	crds      []*document // from crds/
	reads     reads
	violation *Error // of a values schema
	result    *Result
}

func (r *render) all(g *guard.Guard) error {
	r.guard = g
	release := r.request.Release
	chart, err := r.prepare()
	if err != nil {
		return err
	}
	r.result = &Result{ChartName: chart.Name(), ChartVersion: chart.Metadata.Version}
	defaults := chart.Values
	if err := r.chooseSubcharts(chart); err != nil {
		return err
	}
	capabilities, err := r.capabilities(chart)
	if err != nil {
		return err
	}
	options := common.ReleaseOptions{
		Name: ReleaseName(release), Namespace: release.GetReleaseNamespace(), Revision: max(r.request.Revision, 1),
		IsInstall: !r.action.isUpgrade, IsUpgrade: r.action.isUpgrade,
	}
	top, err := valuesutil.ToRenderValuesWithSchemaValidation(chart, r.request.Values, options, nil, true)
	if err != nil {
		return r.subchartError(err)
	}
	top["Capabilities"] = capabilities
	if !r.action.skipsSchema {
		values, _ := top["Values"].(common.Values)
		if err := r.validate(chart, values); err != nil {
			return err
		}
	}
	outputs, err := r.executor().execute(chart, top)
	if err == nil {
		err = r.collect(outputs)
	}
	if err != nil && r.violation != nil && !errors.Is(err, plaintemplate.ErrDeclined) {
		return r.violation // Flux stops there, and it is the likely cause.
	}
	if err == nil && !r.request.ObjectsOnly {
		r.result.UnusedValues = r.unusedValues(chart, defaults)
		values, _ := top["Values"].(common.Values)
		r.result.PrintedValues = r.printedValues(values, defaults)
		r.result.RecordSize = r.recordSize(defaults, outputs)
	}
	return err
}

// prepare returns the chart as helm-controller hands it to Helm.
func (r *render) prepare() (*chartv2.Chart, error) {
	name := ReleaseName(r.request.Release)
	if chartutil.ValidateReleaseName(name) != nil && !r.request.Placeholders.In(name) {
		return nil, &Error{
			Message: fmt.Sprintf("Helm refuses the release name %q", name), Field: object.Path{"spec", "releaseName"},
			Hint: "set releaseName to at most 53 lower-case letters, digits, '-' and '.'",
		}
	}
	chart, err := r.loaded.instantiate(r.owners)
	if err != nil {
		return nil, err
	}
	if chart.Values, err = mergeValuesFiles(r.request.Chart, r.loaded, chart.Values); err != nil {
		return nil, err
	}
	chart.Metadata.Version, err = versionOf(r.request.Chart, chart.Metadata.Version)
	return chart, err
}

// chooseSubcharts removes disabled subcharts, and reads the crds/ of the others.
func (r *render) chooseSubcharts(chart *chartv2.Chart) error {
	if len(chart.CRDObjects()) > 0 && !r.action.skipsCRDs {
		// helm-controller does this before it applies CRDs, and Helm then does it again.
		if err := chartutil.ProcessDependencies(chart, r.request.Values); err != nil {
			return r.subchartError(err)
		}
		if err := r.readCRDs(chart); err != nil {
			return err
		}
	}
	if err := chartutil.ProcessDependencies(chart, r.request.Values); err != nil {
		return r.subchartError(err)
	}
	return nil
}

// subchartError words the one way in which Helm fails to coalesce values. Its own
// message prints the value.
func (r *render) subchartError(err error) error {
	var name string
	if _, scanErr := fmt.Sscanf(err.Error(), "type mismatch on %s", &name); scanErr != nil {
		return err
	}
	name = name[:len(name)-1]
	return &Error{
		Stage: Schema, Message: fmt.Sprintf("the values for subchart %s have to be a map", name),
		Values: []object.Path{{name}},
	}
}

// yamlLine returns the line that a YAML library's error names, or 0.
func yamlLine(err error) int {
	found := regexp.MustCompile(`\bline (\d+):`).FindStringSubmatch(err.Error())
	if found == nil {
		return 0
	}
	line, _ := strconv.Atoi(found[1])
	return line
}
