package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/option"
)

// jobs describes each cluster of a checkout.
func (c *call) jobs(side *side) ([]engine.Job, error) {
	if side.git != nil {
		side.git.SetOffline(c.config.Offline)
	}
	clusters, err := c.clusters(side)
	if err != nil {
		return nil, err
	}
	sources, err := c.localSources(side)
	if err != nil {
		return nil, err
	}
	supplied, err := readObjects(c.config.Supply, c.limits)
	if err != nil {
		return nil, err
	}
	snapshot := c.snapshot(side, sources)

	var jobs []engine.Job
	for _, cluster := range clusters {
		job := engine.Job{
			Cluster: cluster, Snapshot: snapshot, ClosedWorld: c.config.ClosedWorld || side.config.ClosedWorld,
			FeatureGates: map[string]bool{}, Supplied: supplied,
		}
		all := []config.Settings{side.config.Settings}
		for _, stated := range side.stated(cluster.Path()) {
			all = append(all, stated.Settings)
			if stated.AppliedAs != nil {
				job.AppliedAs = stated.AppliedAs
			}
		}
		all = append(all, config.Settings{
			KubeVersion: c.config.KubeVersion, FluxVersion: c.config.FluxVersion, APIVersions: c.config.APIVersions,
			FeatureGates: c.config.FeatureGates,
		})
		for _, settings := range all {
			if err := c.apply(side, &job, settings); err != nil {
				return nil, err
			}
		}
		if job.KubeVersion == "" {
			job.KubeVersion, job.GuessedKubeVersion = apiserver.DefaultVersion, true
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (c *call) snapshot(side *side, sources map[object.ID]tree.Tree) *engine.Snapshot {
	snapshot := &engine.Snapshot{
		Repository: side.files, Commit: side.commit, Sources: sources, SourceDirs: map[object.ID]string{},
	}
	if c.head.git != nil {
		snapshot.Remotes = sync.OnceValue(c.head.git.Remotes)
	}
	// Opening the sources has checked their names and directories.
	for name, dir := range side.config.Sources {
		id, _ := parseSource(name)
		snapshot.SourceDirs[id] = dir
	}
	for name, dir := range c.config.Sources {
		id, _ := parseSource(name)
		snapshot.SourceDirs[id], _ = c.nameOf(dir)
	}
	return snapshot
}

func (c *call) apply(side *side, job *engine.Job, settings config.Settings) error {
	job.KubeVersion = cmp.Or(settings.KubeVersion, job.KubeVersion)
	job.FluxVersion = cmp.Or(settings.FluxVersion, job.FluxVersion)
	job.APIVersions = slices.Concat(job.APIVersions, settings.APIVersions)
	maps.Copy(job.FeatureGates, settings.FeatureGates)
	for _, external := range settings.External {
		id := object.ID{Kind: external.Kind, Namespace: external.Namespace, Name: external.Name}
		job.External = append(job.External, engine.External{ID: id, Keys: external.Keys})
	}
	for _, name := range settings.Supply {
		data, err := config.ReadFile(side.configFrom, name)
		if err != nil {
			return fmt.Errorf("%s: supply: %w", config.FileName, err)
		}
		objects, err := readObjects([]option.File{{Name: name, Data: data}}, c.limits)
		if err != nil {
			return err
		}
		job.Supplied = slices.Concat(job.Supplied, objects)
	}
	return nil
}

func parseSource(name string) (object.ID, bool) {
	parts := strings.Split(name, "/")
	kinds := flux.SourceKinds()
	i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, parts[0]) })
	if len(parts) != 3 || i < 0 {
		return object.ID{}, false
	}
	return object.ID{Kind: kinds[i], Namespace: parts[1], Name: parts[2]}, true
}

// mappedSource returns a directory that the configuration gives for a source. It
// may be a clone or a download that is no part of any commit, and then serves
// both sides of a diff.
func (c *call) mappedSource(side *side, dir string) tree.Tree {
	listing, err := c.head.files.ReadDir(dir)
	// A clone that .gitmodules does not list has no files in Git's view.
	isClone := len(listing) == 0 && (err == nil || isAbsent(err)) && tree.SubmoduleOf(c.head.files, dir) != ""
	if isClone || tree.StatusOf(c.head.files, dir) == tree.Ignored {
		return tree.Sub(tree.OnDisk(c.head.files), dir)
	}
	return tree.Sub(side.files, dir)
}

func (c *call) localSources(side *side) (map[object.ID]tree.Tree, error) {
	sources := map[object.ID]tree.Tree{}
	for name, dir := range side.config.Sources {
		id, _ := parseSource(name) // Loading the file has checked it.
		sources[id] = c.mappedSource(side, dir)
	}
	for _, name := range slices.Sorted(maps.Keys(c.config.Sources)) {
		id, ok := parseSource(name)
		if !ok {
			return nil, fmt.Errorf("the source %s is not KIND/NAMESPACE/NAME, as in GitRepository/flux-system/apps",
				name)
		}
		dir, err := resolve(c.config.Sources[name])
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", name, err)
		}
		sources[id] = tree.Dir(dir, c.limits)
	}
	return sources, nil
}

// jobsIfAny is jobs for a side that may have no cluster.
func (c *call) jobsIfAny(side *side) ([]engine.Job, error) {
	jobs, err := c.jobs(side)
	if !isAbsent(err) {
		return jobs, err
	}
	// What is absent may be a supply file.
	if _, cause := c.clusters(side); isAbsent(cause) {
		return nil, nil
	}
	return nil, err
}
