package preflux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/gitrev"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/tree"
)

// A checkout is one revision of a repository.
type checkout struct {
	root   string // on disk
	files  tree.Tree
	dir    string // the directory that was asked for, as a name in files
	label  string
	commit func() string
	git    *gitrev.Repository // nil outside Git, and for a revision of another checkout
}

func openCheckout(dir string, limits Limits) (*checkout, error) {
	absolute, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	c := &checkout{label: dir, commit: func() string { return "" }}
	c.git, err = gitrev.Open(absolute, limits)
	switch {
	case err == nil:
		c.root, c.files, c.commit = c.git.Root(), c.git.Files(), c.git.Head
		c.git.SetOffline(true) // until the options are applied
	case errors.Is(err, gitrev.ErrNotRepository):
		workDir, _ := resolve(".") // Without one, the root is found from dir alone.
		c.root, err = entry.Root(absolute, cmp.Or(workDir, absolute), config.FileName, limits)
		if err != nil {
			return nil, err
		}
		c.files = tree.Dir(c.root, limits)
	default:
		return nil, err
	}
	inside, err := filepath.Rel(c.root, absolute)
	c.dir = filepath.ToSlash(inside)
	return c, err
}

func resolve(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	absolute, err = filepath.EvalSymlinks(absolute)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s does not exist", dir)
	}
	return absolute, err
}

func (s *session) openBase(ctx context.Context) (*checkout, error) {
	switch {
	case s.PathOrig != "" && s.Base != "":
		return nil, errors.New("give either a base revision or a directory to compare with, not both")
	case s.PathOrig != "":
		base, err := openCheckout(s.PathOrig, s.Limits)
		if err != nil {
			return nil, err
		}
		// A copy to compare with is often kept where Git ignores it.
		if tree.StatusOf(base.files, base.dir) == tree.Ignored {
			base.files = tree.OnDisk(base.files)
		}
		// The other directory may be the top of a copy, and not its entry.
		if base.dir == "." && tree.KindOf(base.files, s.head.dir) == tree.Directory {
			base.dir = s.head.dir
		}
		return base, nil
	case s.head.git == nil:
		return nil, fmt.Errorf("%s is not in a Git checkout: give a directory to compare with, by -P", s.head.label)
	}
	commit, label, err := s.head.git.Base(ctx, s.Base, s.Offline, os.Getenv)
	if err != nil {
		return nil, err
	}
	files, err := s.head.git.Tree(commit)
	return &checkout{files: files, dir: s.head.dir, label: label, commit: func() string { return commit }}, err
}

func isAbsent(err error) bool {
	return errors.Is(err, entry.ErrNoManifests) || errors.Is(err, fs.ErrNotExist)
}

// relative returns what follows dir in a name that is in it.
func relative(name, dir string) string {
	if dir == "." {
		return name
	}
	return tree.Clean(strings.TrimPrefix(name, dir))
}

// jobs describes each cluster of a checkout.
func (s *session) jobs(side *checkout) ([]engine.Job, error) {
	if side.git != nil {
		side.git.SetOffline(s.Offline)
	}
	clusters, err := s.clusters(side)
	if err != nil {
		return nil, err
	}
	sources, err := s.localSources(side)
	if err != nil {
		return nil, err
	}
	supplied, err := readObjects(s.Supply, s.Limits)
	if err != nil {
		return nil, err
	}
	var jobs []engine.Job
	for _, cluster := range clusters {
		job := engine.Job{
			Cluster: cluster, Repository: side.files, Commit: side.commit, Sources: sources,
			KubeVersion: apiserver.DefaultVersion, FeatureGates: map[string]bool{}, Supplied: supplied,
		}
		for _, settings := range []config.Settings{s.config.Settings, s.stated(cluster.Path()).Settings, {
			KubeVersion: s.KubeVersion, APIVersions: s.APIVersions, FeatureGates: s.FeatureGates,
		}} {
			if err := s.apply(&job, settings); err != nil {
				return nil, err
			}
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

func (s *session) apply(job *engine.Job, settings config.Settings) error {
	job.KubeVersion = cmp.Or(settings.KubeVersion, job.KubeVersion)
	job.APIVersions = slices.Concat(job.APIVersions, settings.APIVersions)
	maps.Copy(job.FeatureGates, settings.FeatureGates)
	for _, external := range settings.External {
		id := object.ID{Kind: external.Kind, Namespace: external.Namespace, Name: external.Name}
		job.External = append(job.External, engine.External{ID: id, Keys: external.Keys})
	}
	for _, name := range settings.Supply {
		data, err := config.ReadFile(s.configFrom, name)
		if err != nil {
			return fmt.Errorf("%s: supply: %w", config.FileName, err)
		}
		objects, err := readObjects([]File{{name, data}}, s.Limits)
		if err != nil {
			return err
		}
		job.Supplied = slices.Concat(job.Supplied, objects)
	}
	return nil
}

// stated returns what the configuration says of the cluster at an entry.
func (s *session) stated(dir string) config.Cluster {
	if i := slices.IndexFunc(s.config.Clusters, func(c config.Cluster) bool { return c.Path == dir }); i >= 0 {
		return s.config.Clusters[i]
	}
	return config.Cluster{}
}

// clusters returns those that the configuration lists, and any found beside
// them, so that a new cluster is never left untested. If it lists none below the
// directory, all are found.
func (s *session) clusters(side *checkout) ([]entry.Cluster, error) {
	switch tree.StatusOf(side.files, side.dir) {
	case tree.Ignored:
		return nil, fmt.Errorf("%w in %s: Git ignores its files, so Flux never gets them", entry.ErrNoManifests, side.dir)
	case tree.Empty:
		return nil, fmt.Errorf("%w in %s", entry.ErrNoManifests, side.dir)
	}
	found, err := entry.Find(side.files, side.dir, s.Limits)
	var listed []string
	for _, stated := range s.config.Clusters {
		if side.dir != "." && stated.Path != side.dir && !strings.HasPrefix(stated.Path, side.dir+"/") {
			continue
		}
		if tree.KindOf(side.files, stated.Path) == tree.Directory {
			listed = append(listed, stated.Path)
		} else if side == s.head && !s.Untrusted {
			return nil, fmt.Errorf("%s: the cluster %s does not exist", config.FileName, stated.Path)
		}
	}
	if len(listed) == 0 {
		return found, err
	}
	clusters := slices.DeleteFunc(found, func(c entry.Cluster) bool {
		return !slices.ContainsFunc(listed, func(dir string) bool { return path.Dir(dir) == path.Dir(c.Path()) })
	})
	for _, dir := range listed {
		i := slices.IndexFunc(clusters, func(c entry.Cluster) bool { return c.Path() == dir })
		if i < 0 {
			cluster, err := entry.At(side.files, dir, s.Limits)
			if err != nil {
				return nil, err
			}
			i, clusters = len(clusters), append(clusters, cluster)
		}
		stated, cluster := s.stated(dir), &clusters[i]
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
	kinds := []string{"GitRepository", "OCIRepository", "Bucket", "HelmRepository", "ExternalArtifact"}
	i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, parts[0]) })
	if len(parts) != 3 || i < 0 {
		return object.ID{}, false
	}
	return object.ID{Kind: kinds[i], Namespace: parts[1], Name: parts[2]}, true
}

// mappedSource returns a directory that the configuration gives for a source. It
// may be a clone or a download that is no part of any commit, and then serves
// both sides of a diff.
func (s *session) mappedSource(side *checkout, dir string) tree.Tree {
	listing, err := s.head.files.ReadDir(dir)
	// A clone that .gitmodules does not list has no files in Git's view.
	isClone := len(listing) == 0 && (err == nil || isAbsent(err)) && tree.SubmoduleOf(s.head.files, dir) != ""
	if isClone || tree.StatusOf(s.head.files, dir) == tree.Ignored {
		return tree.Sub(tree.OnDisk(s.head.files), dir)
	}
	return tree.Sub(side.files, dir)
}

func (s *session) localSources(side *checkout) (map[object.ID]tree.Tree, error) {
	sources := map[object.ID]tree.Tree{}
	for name, dir := range s.config.Sources {
		id, _ := parseSource(name) // Loading the file has checked it.
		sources[id] = s.mappedSource(side, dir)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Sources)) {
		id, ok := parseSource(name)
		if !ok {
			return nil, fmt.Errorf("the source %s is not KIND/NAMESPACE/NAME, as in GitRepository/flux-system/apps", name)
		}
		dir, err := resolve(s.Sources[name])
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", name, err)
		}
		sources[id] = tree.Dir(dir, s.Limits)
	}
	return sources, nil
}
