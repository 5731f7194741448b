package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/object"
)

// A releaseRun is one evaluation of a HelmRelease.
type releaseRun struct {
	*view
	chart   *locatedChart
	request helm.Request
	// valuesKey identifies the request's values.
	valuesKey cache.Key
	apis      map[string]bool // those already asked for
	// read returns what the chart gets of an object that it looks up, or nil.
	read func(Placed) *object.Object
	// isVariant says that the render takes no core, because its caller has one. It
	// is kept apart in the memo, so that it never waits for a render that needs one.
	isVariant bool
	// guessed has the render of each probe that replaces the placeholders.
	guessed memo.Map[int, *Rendering]
}

func (v *view) renderRelease() error {
	chart, chartErr := v.locateChart()
	// The values are read even without a chart, so that one run shows every problem.
	values, valuesErr := v.values()
	v.result.Values = values
	if err := cmp.Or(chartErr, valuesErr); err != nil {
		return err
	}
	v.result.Files = chart.files

	request := helm.Request{
		Release:       v.definition.Release,
		Values:        values.Merged,
		Placeholders:  values.Placeholders.With(v.definition.Manifest.Placeholders...),
		KubeVersion:   v.cluster.KubeVersion,
		StockEngine:   v.StockHelm,
		Helm3Defaults: v.controller().Helm3Defaults,
		RemoteSchemas: watch(v, func(s *state) bool { return s.settings.Minor < flux.LatestMinor }),
	}
	if before := v.cluster.running().Unit(v.id); before != nil && before.Result.Release.Chart != nil {
		return v.renderOver(before, chart, request)
	}
	return v.renderChart(chart, request)
}

// renderChart makes a render the unit's result.
func (v *view) renderChart(chart *locatedChart, request helm.Request) error {
	seen := map[Placed]*object.Object{}
	run := &releaseRun{view: v, chart: chart, request: request, valuesKey: v.result.Values.key, apis: map[string]bool{}}
	run.read = func(placed Placed) *object.Object {
		seen[placed] = v.readable(placed)
		return seen[placed]
	}
	rendering, err := run.remembered()
	if err != nil {
		return err
	}
	v.result.Rendering, v.result.release, v.result.Files = rendering, run, chart.files
	v.result.rerolled = run.rerolled(rendering, seen)
	v.result.randomSecrets = run.randomSecrets(rendering, v.result.rerolled)
	return nil
}

// remembered renders, unless an equal release has been rendered before.
func (r *releaseRun) remembered() (*Rendering, error) {
	spec := r.request.Release.Spec
	// What cannot change a render is left out, so that more releases are equal.
	spec.Values = nil
	spec.ValuesFrom = nil
	spec.DependsOn = nil
	spec.KubeConfig = nil
	spec.Suspend = false
	specText, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	request := r.request
	r.result.inputs = cache.KeyOf("release", request.Release.Namespace, request.Release.Name,
		string(specText), r.valuesKey.Part(), r.chart.identity(), request.Seed,
		fmt.Sprint(r.isVariant, request.Placeholders, request.KubeVersion, request.Helm3Defaults, request.RemoteSchemas,
			request.Revision, request.StockEngine, r.cluster.ClosedWorld, r.Limits))
	return r.do(&r.store.renders, task{
		inputs:  r.result.inputs,
		answer:  r.answer,
		render:  r.render,
		private: func() bool { return r.result.Private },
	})
}

// variant renders a release with another request, and with what read makes of the
// objects that it looks up. One that Preflux cannot render has neither objects nor
// a failure.
func (r *releaseRun) variant(request helm.Request, read func(Placed) *object.Object) *Rendering {
	request.ObjectsOnly = true
	v := *r.view
	v.result = &Result{Rendering: &Rendering{}, Private: r.result.Private}
	run := &releaseRun{view: &v, chart: r.chart, request: request, apis: map[string]bool{}, read: read, isVariant: true}
	var err error
	if run.valuesKey, err = keyOfValues(request.Values); err != nil {
		return &Rendering{}
	}
	rendering, err := run.remembered()
	if err != nil {
		return &Rendering{}
	}
	return rendering
}

// prefetch starts on a release's chart while Kustomizations are still being
// built. Whatever fails here fails again, and is reported, in the release's turn.
func (c *Cluster) prefetch(u *Unit) {
	if u.prefetched || u.Suspended {
		return
	}
	v := c.view(u)
	from := v.chartSource().to
	if _, exists := c.Get("", from); !exists && from.Name != "" {
		return
	}
	u.prefetched, v.ahead = true, true
	c.background.Go(func() {
		defer func() { _ = recover() }()
		if chart, err := v.locateChart(); err == nil && !chart.unpacked {
			c.Run.download(chart.files)
		}
	})
}

// download fetches a packaged chart. The mark in the cache saves a later run, which
// may have all its renders, from reading the archive.
func (r *Run) download(files *Files) {
	mark := cache.KeyOf("downloaded", files.Digest())
	if _, found := cache.Load[bool](r.store.cache, cache.Renders, mark); found {
		return
	}
	if _, err := files.Archive(); err == nil {
		cache.Store(r.store.cache, cache.Renders, mark, true)
	}
}

func (r *releaseRun) render(reads *inquiry) (*Rendering, error) {
	request := r.request
	var err error
	if request.Chart, err = r.open(r.chart, reads); err != nil {
		return nil, r.asObstacle(err, cmp.Or(r.chartSource().to, r.id))
	}
	cluster := &chartCluster{run: r, reads: reads, placeholders: request.Placeholders}
	request.Cluster, request.ClusterScoped = cluster, cluster.clusterScoped
	var result *helm.Result
	if r.isVariant {
		result, err = cluster.render(request)
	} else {
		r.Busy(func() { result, err = cluster.render(request) })
	}

	rendering := &Rendering{}
	if failure, own := errors.AsType[*helm.Error](err); own {
		rendering.Release.Failure, rendering.transient = failure, failure.Stage == helm.Limit
	} else if err != nil {
		return nil, err
	}
	if cluster.assumesAPIs {
		rendering.Release.AssumedAPIs = cluster.undefined
	}
	if result != nil {
		rendering.take(result)
	}
	for i, o := range rendering.Objects {
		rendering.Objects[i] = o.Holding(cluster.placeholders)
	}
	return rendering, nil
}

// take moves a chart's objects into the rendering, each with its role.
func (r *Rendering) take(chart *helm.Result) {
	add := func(role object.Role, objects ...*object.Object) {
		for _, o := range objects {
			r.Objects = append(r.Objects, o.As(role))
		}
	}
	if chart.Namespace != nil {
		add(object.CreatedNamespace, chart.Namespace)
	}
	add(object.ChartCRD, chart.CRDs...)
	add(object.Managed, chart.Objects...)
	add(object.Hook, chart.Hooks...)
	chart.Namespace, chart.CRDs, chart.Objects, chart.Hooks = nil, nil, nil, nil
	r.Release.Chart = chart
}

func (r *releaseRun) answer(q question) string {
	about := parts(q.Subject)
	switch q.Topic {
	case aboutAPI:
		return fmt.Sprint(r.hasAPI(q.Subject), r.definesGroup(object.GroupOf(q.Subject)))
	case aboutAllAPIs:
		return subject(r.allAPIs()...)
	case aboutObjects:
		return digests(r.lookup(q.Subject))
	case aboutScope:
		return fmt.Sprint(r.scopedByCRD(about[0], about[1]))
	case aboutRemoteFile:
		return r.answerRemoteFile(q.Subject)
	case aboutDependency:
		artifact, err := r.dependency(r.chart.namespace, about[0], about[1], about[2])
		if err != nil {
			return err.Error()
		}
		return artifact.Digest()
	}
	return r.chart.files.answer(q)
}

// A chartCluster answers a chart's questions, and notes them.
type chartCluster struct {
	run   *releaseRun
	reads *inquiry
	// placeholders are all that the chart has been given.
	placeholders object.Placeholders
	// undefined are the APIs asked for in groups that nothing defines. With
	// assumesAPIs, the cluster claims to serve them.
	undefined   []string
	assumesAPIs bool
}

func (c *chartCluster) render(request helm.Request) (*helm.Result, error) {
	result, err := c.run.store.helm.Render(c.run.ctx, request)
	_, refuses := errors.AsType[*helm.Error](err)
	if !refuses || result != nil || len(c.undefined) == 0 || c.run.cluster.ClosedWorld {
		return result, err
	}
	// Charts refuse to install without a CRD that they need. If nothing here
	// defines its group, the cluster may well have it.
	c.assumesAPIs = true
	if assumed, again := c.run.store.helm.Render(c.run.ctx, request); again == nil {
		return assumed, nil
	}
	c.assumesAPIs = false
	return nil, err
}

func (c *chartCluster) HasAPI(name string) bool {
	c.reads.ask(aboutAPI, name)
	if c.run.hasAPI(name) {
		return true
	}
	if group := object.GroupOf(name); !strings.Contains(group, ".") || c.run.definesGroup(group) {
		return false
	}
	if !c.assumesAPIs && !slices.Contains(c.undefined, name) {
		c.undefined = append(c.undefined, name)
	}
	return c.assumesAPIs && slices.Contains(c.undefined, name)
}

func (c *chartCluster) APIVersions() []string {
	c.reads.ask(aboutAllAPIs, "")
	return c.run.allAPIs()
}

func (c *chartCluster) Lookup(apiVersion, kind, namespace, name string) []*object.Object {
	about := subject(apiVersion, kind, namespace, name)
	c.reads.ask(aboutObjects, about)
	found := c.run.lookup(about)
	for _, o := range found {
		c.placeholders = c.placeholders.With(o.Placeholders...)
	}
	return found
}

func (c *chartCluster) Fetch(url string) ([]byte, error) {
	c.reads.ask(aboutRemoteFile, url)
	return c.run.Fetcher.File(c.run.ctx, url)
}

func (c *chartCluster) clusterScoped(group, kind string) bool {
	if c.run.cluster.server.groups[group] {
		return apiserver.ClusterScoped(group, kind)
	}
	c.reads.ask(aboutScope, subject(group, kind))
	return c.run.scopedByCRD(group, kind)
}
