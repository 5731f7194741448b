// Package entry finds the clusters of a repository, and the top of each one's
// own source.
//
// Call [Find]. It reads raw files, so it only proposes where to start: all that
// is then said of a cluster comes from building it.
package entry

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/parallel"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A Cluster is where Flux starts in one cluster.
type Cluster struct {
	Name string
	// Top is the directory of the repository that the cluster's own source holds,
	// and Dir the entry directory within that.
	Top, Dir string
	// Source is the own source, without a group, if a FluxInstance names it.
	Source object.ID
	// WithoutFlux says that no Flux Kustomization is to be seen from the entry.
	WithoutFlux bool
}

// Path returns the entry directory, from the repository's root.
func (c Cluster) Path() string { return path.Join(c.Top, c.Dir) }

// ErrNoManifests means that there is nothing to render below a directory.
var ErrNoManifests = errors.New("no manifests found")

// Find returns the clusters whose entry is dir or is below it, by name.
func Find(files tree.Tree, dir string, limits limit.Limits) ([]Cluster, error) {
	s, err := newScan(files, dir, limits)
	if err != nil {
		return nil, err
	}
	if len(s.manifests) == 0 {
		return nil, fmt.Errorf("%w in %s", ErrNoManifests, dir)
	}
	var clusters []Cluster
	for _, entry := range s.entries() {
		clusters = append(clusters, s.cluster(entry))
	}
	return clusters, nil
}

// Holds reports whether there is a cluster at or below dir that is plainly one: Flux
// starts there, or it is kept where clusters are.
func Holds(files tree.Tree, dir string, limits limit.Limits) bool {
	s, err := newScan(files, dir, limits)
	if err != nil || len(s.manifests) == 0 {
		return false
	}
	return len(s.marked()) > 0 || slices.ContainsFunc(s.entries(), inClusters)
}

// At returns the cluster whose entry is dir.
func At(files tree.Tree, dir string, limits limit.Limits) (Cluster, error) {
	s, err := newScan(files, dir, limits)
	return s.cluster(dir), err
}

func (s *scan) cluster(entry string) Cluster {
	c, most := Cluster{Name: entry, Top: "."}, -1
	for _, top := range slices.Backward(ancestors(entry)) {
		if count := s.resolving(top, entry); count > most {
			c.Top, most = top, count
		}
	}
	c.Dir = entry
	if c.Top != "." {
		c.Dir = tree.Clean(strings.TrimPrefix(entry, c.Top))
	}
	c.WithoutFlux = !slices.ContainsFunc(s.pointers, func(p pointer) bool { return p.kind != fromChart })
	for _, p := range s.pointers {
		if p.kind == fromSync && p.path == c.Dir {
			c.Source = p.source
		}
	}
	return c
}

// resolving counts the paths named below dir that exist below top.
func (s *scan) resolving(top, dir string) (count int) {
	for _, p := range s.pointers {
		if p.path != "." && !p.generated && within(p.file, dir) &&
			tree.KindOf(s.files, path.Join(top, p.path)) == tree.Directory {
			count++
		}
	}
	return count
}

func (s *scan) entries() []string {
	marked := s.unreached(s.marked())
	reached := s.follow(s.targetsOnce, marked...)
	var strays []string // files with Kustomizations that no marked entry leads to
	for _, p := range s.pointers {
		if p.kind == fromKustomization && !reached[p.file] {
			strays = append(strays, p.file)
		}
	}
	entries := marked
	switch {
	case len(marked) > 0:
		// Most strays are apps that were switched off. Only those that lie where a
		// cluster would are taken for one.
		for _, file := range strays {
			if dir := s.besideMarked(file, marked); dir != "" {
				entries = append(entries, dir)
			}
		}
	case len(strays) > 0:
		entries = s.unmarked(strays)
	default:
		return s.withoutFlux()
	}
	return s.unreached(append(entries, s.siblings(entries)...))
}

// siblings returns the directories that lie beside an entry as other clusters
// would: an overlay may hold no Kustomization of its own, nor any Flux object.
func (s *scan) siblings(entries []string) (dirs []string) {
	parents := map[string]bool{}
	for _, entry := range entries {
		parents[path.Dir(entry)] = entry != "." && within(path.Dir(entry), s.dir)
	}
	for _, file := range s.manifests {
		for _, dir := range ancestors(path.Dir(file)) {
			if dir == "." || !parents[path.Dir(dir)] || slices.Contains(dirs, dir) || s.cover(dir).component ||
				slices.ContainsFunc(entries, func(entry string) bool { return within(entry, dir) }) {
				continue
			}
			if inClusters(dir) || path.Dir(dir) != "." && s.pointsOut(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// marked returns the directories that a sync names, or that manage themselves.
func (s *scan) marked() (dirs []string) {
	for _, p := range s.pointers {
		dir := s.target(p)
		// A root may be kept outside its entry, which then takes it as a base or a patch.
		mayManageItself := within(p.file, dir) || p.isRoot()
		if dir != "" && within(dir, s.dir) && (p.kind == fromSync || mayManageItself && s.cover(dir).names[p.file]) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// unreached drops the directories that another of them leads to. Of two that
// lead to each other, the first stays.
func (s *scan) unreached(dirs []string) []string {
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	if len(dirs) < 2 {
		return dirs
	}
	parallel.Each(len(dirs), func(i int) { s.reach(dirs[i]) }) // A fleet waits for this.
	leads := func(from, to string) bool {
		// A directory without a kustomization file is read file by file.
		return s.reach(from)[to] || slices.ContainsFunc(s.cover(to).pointers, func(p pointer) bool {
			return within(p.file, to) && s.reach(from)[p.file]
		})
	}
	return slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		// A root that was copied and not corrected does not make its model a part of it.
		bootstrapped := slices.ContainsFunc(s.cover(dir).pointers, func(p pointer) bool {
			return p.isRoot() && s.target(p) == dir
		})
		return !bootstrapped && slices.ContainsFunc(dirs, func(other string) bool {
			return other != dir && leads(other, dir) && (other < dir || !leads(dir, other))
		})
	})
}

func (s *scan) besideMarked(file string, marked []string) string {
	if path.Dir(file) == s.dir && s.dir != "." && !slices.Contains(marked, s.dir) {
		return s.dir
	}
	for _, dir := range ancestors(path.Dir(file)) {
		if slices.ContainsFunc(marked, func(entry string) bool { return within(entry, dir) }) || !within(dir, s.dir) {
			break
		}
		if !inClusters(dir) {
			continue
		}
		// Clusters are laid out alike, as in clusters/NAME/flux.
		for _, entry := range marked {
			if inner := path.Join(dir, path.Base(entry)); inClusters(path.Dir(entry)) && within(file, inner) {
				return inner
			}
		}
		return dir
	}
	return ""
}

// pointsOut reports whether a directory has a Kustomization for some other one,
// as an entry does and a directory of apps does not.
func (s *scan) pointsOut(dir string) bool {
	return slices.ContainsFunc(s.cover(dir).pointers, func(p pointer) bool {
		return s.target(p) != "" && !within(s.target(p), dir)
	})
}

func inClusters(dir string) bool {
	return path.Base(path.Dir(dir)) == "clusters" &&
		!slices.Contains([]string{"base", "common", "shared"}, path.Base(dir))
}

// unmarked finds entries where nothing says where Flux starts.
func (s *scan) unmarked(files []string) []string {
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, path.Dir(file))
	}
	if s.dir != "." && slices.Contains(dirs, s.dir) {
		return []string{s.dir}
	}
	// Overlays hold no Kustomization of their own, but take them from a base.
	for _, file := range s.manifests {
		if dir := path.Dir(file); kustomize.IsKustomizationFile(file) && !s.cover(dir).component &&
			len(s.cover(dir).pointers) > 0 {
			dirs = append(dirs, dir)
		}
	}
	dirs = s.unreached(dirs)
	var named []string
	for _, dir := range dirs {
		if i := slices.IndexFunc(ancestors(dir), inClusters); i >= 0 && within(ancestors(dir)[i], s.dir) {
			named = append(named, s.merged(dirs, dir, ancestors(dir)[i]))
		}
	}
	if len(named) > 0 {
		return named
	}
	// An app that was switched off lies below a directory that is built.
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool {
		return slices.ContainsFunc(dirs, func(other string) bool {
			reach := s.reach(other)
			return other != dir && slices.ContainsFunc(ancestors(dir), func(above string) bool { return reach[above] })
		})
	})
	for _, dir := range dirs {
		named = append(named, s.merged(dirs, dir, s.dir))
	}
	return named
}

// merged climbs from dir, at most to limit, while that joins it with others of
// dirs which cannot be different clusters, since they have no name in common.
func (s *scan) merged(dirs []string, dir, limit string) string {
	best, joined := dir, 1
	for _, above := range ancestors(dir)[1:] {
		if !within(above, limit) || above == "." || path.Base(above) == "clusters" {
			break
		}
		owners, count := map[string]string{}, 0
		for _, other := range dirs {
			if !within(other, above) {
				continue
			}
			count++
			for _, p := range s.cover(other).pointers {
				if owner, taken := owners[p.name]; taken && owner != other && p.kind == fromKustomization {
					return best
				}
				owners[p.name] = other
			}
		}
		if count > joined || above == s.dir && len(s.cover(above).pointers) == len(s.pointers) {
			best, joined = above, count
		}
	}
	return best
}

// withoutFlux finds entries among plain kustomize directories and manifests.
func (s *scan) withoutFlux() []string {
	var dirs, named []string
	for _, file := range s.manifests {
		dir := path.Dir(file)
		if dir == s.dir && (s.dir != "." || kustomize.IsKustomizationFile(file)) {
			return []string{s.dir}
		}
		if i := slices.IndexFunc(ancestors(dir), inClusters); i >= 0 && within(ancestors(dir)[i], s.dir) {
			named = append(named, ancestors(dir)[i])
		} else if kustomize.IsKustomizationFile(file) && !s.cover(dir).component {
			dirs = append(dirs, dir)
		}
	}
	if len(named) > 0 {
		return s.unreached(named)
	}
	// Overlays of one base cannot be applied together.
	if overlays := s.unreached(slices.Clone(dirs)); len(overlays) > 0 && s.dir == "." ||
		len(overlays) > 1 && len(overlays) < len(dirs) {
		return overlays
	}
	if s.dir != "." {
		return []string{s.dir}
	}
	common := path.Dir(s.manifests[0])
	for _, file := range s.manifests {
		for !within(file, common) {
			common = path.Dir(common)
		}
	}
	return []string{common}
}
