package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// Init returns the edit that has .preflux.yaml declare what the repository uses
// and does not make. It only adds to an existing file. Nothing is written until
// the edit is given to [Apply].
func (w *Workspace) Init(ctx context.Context) (result.Edit, error) {
	c, err := w.begin(ctx, option.Call{}, purpose{predicts: true, isWhole: true})
	if err != nil {
		return result.Edit{}, err
	}
	defer c.close()
	summaries, err := c.test()
	if err != nil {
		return result.Edit{}, err
	}
	edit := result.Edit{Root: c.head.root, File: config.FileName}
	var clusters []config.Cluster
	for _, sum := range summaries {
		var missing []object.ID
		cluster := config.Cluster{Path: sum.cluster.Path}
		for _, f := range sum.findings {
			if f.API != "" && !slices.Contains(cluster.APIVersions, f.API) {
				cluster.APIVersions = append(cluster.APIVersions, f.API)
				edit.Fixes = append(edit.Fixes, f.shown)
			}
			if id := f.Missing; id.Name != "" && (id.Group == "" || id.Group == flux.SourceGroup) &&
				!slices.Contains(missing, id) {
				missing = append(missing, id)
				edit.Fixes = append(edit.Fixes, f.shown)
			}
		}
		slices.SortFunc(missing, object.ID.Compare)
		slices.Sort(cluster.APIVersions)
		for _, id := range missing {
			cluster.External = append(cluster.External, config.External{
				Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
			})
		}
		clusters = append(clusters, cluster)
	}
	existing, err := config.ReadFile(c.head.files, config.FileName)
	if isAbsent(err) {
		edit.After = string(config.Template(clusters))
		return edit, w.checkNotApplied(ctx, edit.After)
	}
	extended, err := config.Extend(existing, clusters)
	edit.Before, edit.After = string(existing), string(extended)
	return edit, err
}

// checkNotApplied refuses a new configuration file that Flux would take for a manifest.
func (w *Workspace) checkNotApplied(ctx context.Context, content string) error {
	overlay := map[string][]byte{config.FileName: []byte(content)}
	c, err := w.begin(ctx, option.Call{Overlay: overlay}, purpose{predicts: true, isWhole: true})
	if err != nil {
		return err
	}
	defer c.close()
	jobs, err := c.jobs(c.head)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		job.Resume = anyUnit
		cluster, err := c.run.Converge(job)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(cluster.Units, readsConfiguration); i >= 0 {
			return fmt.Errorf("%s was not written, because %s would apply it as a manifest and fail: first add a "+
				"kustomization.yaml that lists your manifests to the top of the repository", config.FileName,
				newExit(cluster).id(cluster.Units[i].ID))
		}
	}
	return nil
}

func readsConfiguration(u *engine.Unit) bool {
	files := u.Result.Files
	return u.Kustomization != nil && files != nil && files.Own && tree.Clean(files.Top) == "." &&
		slices.Contains(u.Result.Read(), config.FileName)
}
