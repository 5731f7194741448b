package workspace

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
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
	snapshot := &engine.Snapshot{Repository: side.files, Commit: side.commit, Sources: sources}
	var jobs []engine.Job
	for _, cluster := range clusters {
		job := engine.Job{
			Cluster: cluster, Snapshot: snapshot, ClosedWorld: c.config.ClosedWorld || side.config.ClosedWorld,
			KubeVersion: apiserver.DefaultVersion, FeatureGates: map[string]bool{}, Supplied: supplied,
		}
		for _, settings := range []config.Settings{side.config.Settings, side.stated(cluster.Path()).Settings, {
			KubeVersion: c.config.KubeVersion, APIVersions: c.config.APIVersions, FeatureGates: c.config.FeatureGates,
		}} {
			if err := c.apply(side, &job, settings); err != nil {
				return nil, err
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (c *call) apply(side *side, job *engine.Job, settings config.Settings) error {
	job.KubeVersion = cmp.Or(settings.KubeVersion, job.KubeVersion)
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

// stated returns what the configuration says of the cluster at an entry.
func (s *side) stated(dir string) config.Cluster {
	if i := slices.IndexFunc(s.config.Clusters, func(stated config.Cluster) bool {
		return stated.Path == dir
	}); i >= 0 {
		return s.config.Clusters[i]
	}
	return config.Cluster{}
}

// clusters returns those that the configuration lists, and any found beside
// them, so that a new cluster is never left untested. If it lists none below the
// directory, all are found.
func (c *call) clusters(side *side) ([]entry.Cluster, error) {
	switch tree.StatusOf(side.files, side.dir) {
	case tree.Ignored:
		return nil, fmt.Errorf("%w in %s: Git ignores its files, so Flux never gets them", entry.ErrNoManifests,
			side.dir)
	case tree.Empty:
		return nil, fmt.Errorf("%w in %s", entry.ErrNoManifests, side.dir)
	}
	found, err := entry.Find(side.files, side.dir, c.limits)
	var listed []string
	for _, stated := range side.config.Clusters {
		if side.dir != "." && stated.Path != side.dir && !strings.HasPrefix(stated.Path, side.dir+"/") {
			continue
		}
		if tree.KindOf(side.files, stated.Path) == tree.Directory {
			listed = append(listed, stated.Path)
		} else if side.isListed {
			return nil, fmt.Errorf("%s: the cluster %s does not exist", config.FileName, stated.Path)
		}
	}
	if len(listed) == 0 {
		return found, err
	}
	clusters := slices.DeleteFunc(found, func(other entry.Cluster) bool {
		return !slices.ContainsFunc(listed, func(dir string) bool { return path.Dir(dir) == path.Dir(other.Path()) })
	})
	for _, dir := range listed {
		i := slices.IndexFunc(clusters, func(other entry.Cluster) bool { return other.Path() == dir })
		if i < 0 {
			cluster, err := entry.At(side.files, dir, c.limits)
			if err != nil {
				return nil, err
			}
			i = len(clusters)
			clusters = append(clusters, cluster)
		}
		stated, cluster := side.stated(dir), &clusters[i]
		cluster.Name = cmp.Or(stated.Name, cluster.Name)
		if stated.SourceRoot != "" {
			cluster.Top, cluster.Dir = stated.SourceRoot, relative(dir, stated.SourceRoot)
		}
		if id, ok := parseSource(stated.Source); ok {
			cluster.Source = id
		}
	}
	slices.SortFunc(clusters, func(a, b entry.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return clusters, nil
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
