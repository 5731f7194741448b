package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/object"
)

// A releaseRun is one evaluation of a HelmRelease.
type releaseRun struct {
	*view
	chart   *locatedChart
	request helm.Request
	secrets []string        // those that are in the values
	apis    map[string]bool // those already asked for
}

func (v *view) renderRelease(wanted demand) (err error) {
	run := &releaseRun{view: v, apis: map[string]bool{}}
	outcome := v.outcome
	run.chart, err = v.locateChart()
	// The values are read even without a chart, so that one run shows every problem.
	values, valuesErr := v.values()
	if outcome.Values = values; err != nil || valuesErr != nil {
		return cmp.Or(err, valuesErr)
	}
	outcome.Files = run.chart.files
	run.request = helm.Request{
		Release: v.definition.Release, Values: values.Merged, KubeVersion: v.cluster.KubeVersion,
		Helm3Defaults: watch(v, func(s *state) bool { return s.settings.Helm3Defaults }),
		RemoteSchemas: watch(v, func(s *state) bool { return s.settings.Minor < LatestMinor }),
	}
	if outcome.inputs, err = run.inputs(); err != nil {
		return err
	}
	if proceed, err := run.scope(wanted); !proceed {
		return err
	}
	run.secrets = run.secretsInValues()
	rendering, err := v.memo.do(task{
		inputs:  outcome.inputs.With(fmt.Sprint(run.request.CRDsOnly), subject(run.secrets...)),
		answer:  run.answer,
		render:  run.render,
		private: func() bool { return outcome.Private },
	})
	if err == nil {
		v.adopt(rendering)
		v.keepFragments()
	}
	return err
}

func (r *releaseRun) inputs() (cache.Key, error) {
	spec := r.request.Release.Spec
	// What cannot change a render is left out, so that more releases are equal.
	spec.Values, spec.ValuesFrom, spec.DependsOn, spec.KubeConfig, spec.Suspend = nil, nil, nil, nil, false
	specText, err := json.Marshal(spec)
	return cache.KeyOf("release", r.id.String(), string(specText), string(r.outcome.Values.text), r.chart.identity(),
		fmt.Sprint(r.request.KubeVersion, r.request.Helm3Defaults, r.request.RemoteSchemas, r.ClosedWorld, r.Limits)), err
}

func (r *releaseRun) secretsInValues() []string {
	return slices.DeleteFunc(slices.Clone(r.outcome.Secrets), func(secret string) bool {
		quoted, _ := object.EncodeJSON(secret) // A string always encodes.
		return !bytes.Contains(r.outcome.Values.text, quoted[1:len(quoted)-1])
	})
}

// prefetch starts on a release's chart while Kustomizations are still being
// built. Whatever fails here fails again, and is reported, in the release's turn.
func (c *Cluster) prefetch(ctx context.Context, u *Unit) {
	if u.prefetched || u.Suspended {
		return
	}
	v := c.view(ctx, u)
	from := v.chartSource().to
	if _, exists := c.Get("", from); !exists && from.Name != "" {
		return
	}
	u.prefetched, v.ahead = true, true
	c.background.Go(func() {
		defer func() { _ = recover() }()
		if chart, err := v.locateChart(); err == nil && !chart.unpacked {
			v.traitsOf(chart)
		}
	})
}

func (r *releaseRun) render(reads *inquiry) (*Rendering, error) {
	request := r.request
	var err error
	if request.Chart, err = r.open(r.chart, reads); err != nil {
		return nil, r.asObstacle(err, cmp.Or(r.chartSource().to, r.id))
	}
	cluster := &chartCluster{run: r, reads: reads}
	request.Cluster, request.ClusterScoped = cluster, cluster.clusterScoped
	var result *helm.Result
	r.Busy(func() {
		result, err = r.helm.Render(r.ctx, request)
		// Charts refuse to install without a CRD that they need. If nothing here
		// defines its group, the cluster may well have it.
		if _, own := errors.AsType[*helm.Error](err); own && result == nil && len(cluster.undefined) > 0 && !r.ClosedWorld {
			cluster.hopeful = true
			if hoped, again := r.helm.Render(r.ctx, request); again == nil {
				result, err = hoped, nil
			} else {
				cluster.hopeful = false
			}
		}
	})
	rendering := &Rendering{}
	if failure, own := errors.AsType[*helm.Error](err); own {
		rendering.ChartFailure, rendering.fleeting = failure, failure.Stage == helm.Limit
	} else if err != nil {
		return nil, err
	}
	if cluster.hopeful {
		rendering.AssumedAPIs = cluster.undefined
	}
	if result != nil {
		rendering.take(result)
		if len(r.secrets) > 0 {
			r.Busy(func() { r.noteDerived(request, rendering) })
		}
	}
	return rendering, nil
}

func (r *Rendering) take(result *helm.Result) {
	if result.Namespace != nil {
		r.Objects = append(r.Objects, result.Namespace)
	}
	r.Objects = append(r.Objects, result.CRDs...)
	r.Untracked, r.Hooks = len(r.Objects), len(result.Hooks)
	r.Objects = slices.Concat(r.Objects, result.Objects, result.Hooks)
	result.Namespace, result.CRDs, result.Objects, result.Hooks = nil, nil, nil, nil
	r.Chart = result
}

func (r *releaseRun) answer(q question) string {
	switch about := parts(q.Subject); q.Topic {
	case aboutAPI:
		return fmt.Sprint(r.hasAPI(q.Subject), r.definesGroup(object.GroupOf(q.Subject)))
	case aboutAllAPIs:
		return subject(r.allAPIs()...)
	case aboutObjects:
		return digests(r.lookup(about[0], about[1], about[2], about[3]))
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
	// undefined are the APIs asked for in groups that nothing defines. A hopeful
	// cluster claims to serve them.
	undefined []string
	hopeful   bool
}

func (c *chartCluster) HasAPI(name string) bool {
	c.reads.ask(aboutAPI, name)
	if c.run.hasAPI(name) {
		return true
	}
	if group := object.GroupOf(name); !strings.Contains(group, ".") || c.run.definesGroup(group) {
		return false
	}
	if !c.hopeful && !slices.Contains(c.undefined, name) {
		c.undefined = append(c.undefined, name)
	}
	return c.hopeful && slices.Contains(c.undefined, name)
}

func (c *chartCluster) APIVersions() []string {
	c.reads.ask(aboutAllAPIs, "")
	return c.run.allAPIs()
}

func (c *chartCluster) Lookup(apiVersion, kind, namespace, name string) []*object.Object {
	c.reads.ask(aboutObjects, subject(apiVersion, kind, namespace, name))
	return c.run.lookup(apiVersion, kind, namespace, name)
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
