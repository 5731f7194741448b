package preflux

import (
	"context"
	"slices"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
)

// Init returns the edit that has .preflux.yaml declare what the repository uses
// and does not make. It only adds to an existing file. Nothing is written until
// the edit is given to [Apply].
func Init(ctx context.Context, options Options) (Edit, error) {
	options.Select, options.Base, options.PathOrig = Selector{}, "", ""
	s, err := open(ctx, options, purpose{predicts: true})
	if err != nil {
		return Edit{}, err
	}
	defer s.close()
	summaries, err := s.test(ctx)
	if err != nil {
		return Edit{}, err
	}
	edit := Edit{Root: s.head.root, File: config.FileName}
	var clusters []config.Cluster
	for _, sum := range summaries {
		var missing []object.ID
		cluster := config.Cluster{Path: sum.cluster.Path}
		for _, f := range sum.findings {
			if f.API != "" && !slices.Contains(cluster.APIVersions, f.API) {
				cluster.APIVersions, edit.Fixes = append(cluster.APIVersions, f.API), append(edit.Fixes, f.shown)
			}
			if id := f.Missing; id.Name != "" && (id.Group == "" || id.Group == engine.SourceGroup) && !slices.Contains(missing, id) {
				missing, edit.Fixes = append(missing, id), append(edit.Fixes, f.shown)
			}
		}
		slices.SortFunc(missing, object.ID.Compare)
		slices.Sort(cluster.APIVersions)
		for _, id := range missing {
			cluster.External = append(cluster.External, config.External{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name})
		}
		clusters = append(clusters, cluster)
	}
	existing, err := s.head.files.ReadFile(config.FileName)
	if isAbsent(err) {
		edit.After = string(config.Template(clusters))
		return edit, nil
	}
	extended, err := config.Extend(existing, clusters)
	edit.Before, edit.After = string(existing), string(extended)
	return edit, err
}
