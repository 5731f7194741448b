package workspace

import (
	"context"
	"fmt"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Kustomize returns what kustomize build prints for the workspace's directory, with
// findings. With rootOnly, as by kustomize's default, a kustomization reads no
// file above its own directory. Nothing outside the repository is ever read.
func (w *Workspace) Kustomize(ctx context.Context, options option.Call, rootOnly bool) ([]byte, *result.Report, error) {
	c, err := w.begin(ctx, options, purpose{staysInDir: true})
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	files := tree.Linked(c.head.root, c.limits)
	if len(options.Overlay) > 0 {
		files = tree.Overlay(files, options.Overlay)
	}
	if kustomize.FindFile(files, c.head.dir) == "" {
		return nil, nil, fmt.Errorf("%s has no kustomization.yaml", c.head.label)
	}
	cluster, err := c.run.Converge(engine.Job{
		Cluster: entry.Cluster{Top: ".", Dir: c.head.dir}, Snapshot: &engine.Snapshot{Repository: files},
		KubeVersion: apiserver.DefaultVersion, Plain: true, RootOnly: rootOnly,
	})
	if err != nil {
		return nil, nil, err
	}
	exit := newExit(cluster)
	sum := &summary{findings: exit.reported(check.Run(cluster, exit.tracer, c.checkOptions(c.head)).Findings)}
	for i := range sum.findings {
		sum.findings[i].shown.Unit = ""
	}
	report, err := c.report([]*summary{sum})
	report.Failed = report.Failed || cluster.Units[0].Failed()
	return cluster.Units[0].Result.Build.Printed, report, err
}
