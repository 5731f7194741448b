package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// ExplainFile says which units read a file, and what it becomes in each.
func (w *Workspace) ExplainFile(ctx context.Context, options option.Call, file string) ([]result.FileUse, error) {
	c, err := w.begin(ctx, options, purpose{isWhole: true})
	if err != nil {
		return nil, err
	}
	defer c.close()
	name, err := c.nameOf(file)
	if err != nil {
		return nil, err
	}
	jobs, err := c.jobs(c.head)
	if err != nil {
		return nil, err
	}
	uses, err := each(jobs, func(job engine.Job) ([]result.FileUse, error) {
		job.Resume = anyUnit
		cluster, err := c.run.Converge(job)
		if err != nil {
			return nil, err
		}
		return newExit(cluster).usesOf(name), nil
	})
	all := slices.Concat(uses...)
	switch {
	case err != nil || len(all) > 0:
		return all, err
	case tree.StatusOf(c.head.files, name) == tree.Ignored:
		return nil, fmt.Errorf("no unit reads %s: Git ignores it, so Flux never gets it", name)
	}
	return nil, fmt.Errorf("no unit reads %s: no Kustomization's path or kustomization.yaml leads to it", name)
}

func (e *exit) usesOf(name string) (all []result.FileUse) {
	for _, u := range e.cluster.Units {
		uses := e.tracer.Uses(u, func(file string) bool { return file == name }, true)
		if len(uses) == 0 && mayRead(u, []string{name}) {
			uses = []trace.Use{{As: "input"}}
		}
		for _, use := range uses {
			shown := result.FileUse{
				File: name, Cluster: e.cluster.Name, Unit: e.name(u.ID.String()), As: use.As, Failed: u.Failed(),
			}
			made := map[object.ID]bool{}
			for _, o := range use.Objects {
				made[o.ID()] = true
				shown.Objects = append(shown.Objects, e.name(o.ID().String()))
			}
			for _, other := range e.cluster.Units {
				if isFedBy(other, made) {
					shown.Feeds = append(shown.Feeds, e.name(other.ID.String()))
				}
			}
			all = append(all, shown)
		}
	}
	return all
}
