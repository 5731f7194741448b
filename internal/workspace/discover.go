package workspace

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/tree"
)

// stated returns what the configuration says of the cluster at an entry. A later item
// wins, and one that names the entry comes after the globs.
func (s *side) stated(dir string) []config.Cluster {
	var globs, named []config.Cluster
	for _, stated := range s.config.Clusters {
		if stated.Path == dir {
			named = append(named, stated)
		} else if stated.Covers(dir) {
			globs = append(globs, stated)
		}
	}
	return append(globs, named...)
}

// clusters returns those of a side that are wanted, by name.
func (c *call) clusters(side *side) ([]entry.Cluster, error) {
	clusters, err := c.allClusters(side)
	if err != nil {
		return nil, err
	}
	for i := range clusters {
		cluster, dir := &clusters[i], clusters[i].Path()
		for _, stated := range side.stated(dir) {
			cluster.Name = cmp.Or(stated.Name, cluster.Name)
			if stated.SourceRoot != "" {
				cluster.Top, cluster.Dir = stated.SourceRoot, relative(dir, stated.SourceRoot)
			}
			if id, ok := parseSource(stated.Source); ok {
				cluster.Source = id
			}
		}
	}
	slices.SortFunc(clusters, func(a, b entry.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return side.wanted(clusters)
}

// wanted returns the clusters that the side's globs match. A directory covers those in it.
func (s *side) wanted(clusters []entry.Cluster) ([]entry.Cluster, error) {
	if len(s.only) == 0 {
		return clusters, nil
	}
	isWanted := map[string]bool{}
	var unmatched []string
	for _, glob := range s.only {
		if !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("%q is not a valid glob for clusters", glob)
		}
		matched := false
		for _, cluster := range clusters {
			if doublestar.MatchUnvalidated(glob, cluster.Name) ||
				doublestar.MatchUnvalidated(path.Clean(glob), cluster.Path()) ||
				doublestar.MatchUnvalidated(path.Join(glob, "**"), cluster.Path()) {
				isWanted[cluster.Name], matched = true, true
			}
		}
		if !matched {
			unmatched = append(unmatched, glob)
		}
	}
	// One side of a change may well lack a cluster.
	if len(isWanted) == 0 || len(unmatched) > 0 && !s.isCompared {
		return nil, unmatchedError{unmatched[0]}
	}
	return slices.DeleteFunc(clusters, func(cluster entry.Cluster) bool { return !isWanted[cluster.Name] }), nil
}

type unmatchedError struct{ glob string }

func (e unmatchedError) Error() string {
	return "no cluster matches " + e.glob + "; preflux get clusters lists them"
}

func (unmatchedError) Unwrap() error { return entry.ErrNoManifests }

// allClusters returns those that the configuration lists, and any found beside
// them, so that a new cluster is never left untested. If it names none below the
// directory but by globs, all are found.
func (c *call) allClusters(side *side) ([]entry.Cluster, error) {
	switch tree.StatusOf(side.files, side.dir) {
	case tree.Ignored:
		return nil, fmt.Errorf("%w in %s: Git ignores its files, so Flux never gets them", entry.ErrNoManifests,
			side.dir)
	case tree.Empty:
		return nil, fmt.Errorf("%w in %s", entry.ErrNoManifests, side.dir)
	}
	clusters, notFound := entry.Find(side.files, side.dir, c.limits)
	named, matched, err := side.listed(clusters)
	if err != nil {
		return nil, err
	}
	listed := slices.Concat(named, matched)
	if len(listed) == 0 {
		return clusters, notFound
	}
	clusters = slices.DeleteFunc(clusters, func(other entry.Cluster) bool {
		isBeside := func(dir string) bool { return path.Dir(dir) == path.Dir(other.Path()) }
		return len(named) > 0 && !slices.ContainsFunc(listed, isBeside)
	})
	for _, dir := range listed {
		if slices.ContainsFunc(clusters, func(other entry.Cluster) bool { return other.Path() == dir }) {
			continue
		}
		cluster, err := entry.At(side.files, dir, c.limits)
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}

// listed returns the entries below the side's directory that the configuration names, and
// those that its globs match. A glob that matches none of the found clusters stands for
// directories.
func (s *side) listed(found []entry.Cluster) (named, matched []string, err error) {
	for _, stated := range s.config.Clusters {
		var dirs []string
		switch {
		case tree.KindOf(s.files, stated.Path) == tree.Directory:
			named = append(named, stated.Path)
			continue
		case stated.IsGlob():
			dirs = globbed(s.files, stated, found)
		}
		if len(dirs) == 0 && s.isListed && within(stated.Path, s.dir) {
			return nil, nil, fmt.Errorf("%s: the cluster %s does not exist", config.FileName, stated.Path)
		}
		matched = append(matched, dirs...)
	}
	isOutside := func(dir string) bool { return !within(dir, s.dir) }
	return slices.DeleteFunc(named, isOutside), slices.DeleteFunc(matched, isOutside), nil
}

func globbed(files tree.Tree, stated config.Cluster, found []entry.Cluster) (dirs []string) {
	for _, cluster := range found {
		if stated.Covers(cluster.Path()) {
			dirs = append(dirs, cluster.Path())
		}
	}
	if len(dirs) == 0 {
		return entry.Directories(files, stated.Path)
	}
	return dirs
}
