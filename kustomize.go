package preflux

import (
	"context"
	"fmt"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/tree"
)

// Kustomize returns what kustomize build prints for [Options.Path], with
// findings. With rootOnly, as by kustomize's default, a kustomization reads no
// file above its own directory. Nothing outside the repository is ever read.
func Kustomize(ctx context.Context, options Options, rootOnly bool) ([]byte, *Report, error) {
	s, err := open(ctx, options, purpose{})
	if err != nil {
		return nil, nil, err
	}
	defer s.close()
	files := tree.Linked(s.head.root, s.Limits)
	if kustomize.FindFile(files, s.head.dir) == "" {
		return nil, nil, fmt.Errorf("%s has no kustomization.yaml", s.head.label)
	}
	cluster, err := s.converge(ctx, engine.Job{
		Cluster: entry.Cluster{Top: ".", Dir: s.head.dir}, Repository: files,
		KubeVersion: apiserver.DefaultVersion, Plain: true, RootOnly: rootOnly,
	})
	if err != nil {
		return nil, nil, err
	}
	exit := newExit(cluster)
	sum := &summary{findings: exit.reported(check.Run(cluster, exit.tracer, s.checkOptions()).Findings)}
	for i := range sum.findings {
		sum.findings[i].shown.Unit = ""
	}
	report, err := s.report([]*summary{sum})
	report.Failed = report.Failed || cluster.Units[0].Failed()
	return cluster.Units[0].Printed, report, err
}
