package entry

import (
	"path"
	"path/filepath"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// Root returns what stands for the repository's root where there is no Git
// checkout: the nearest directory, from dir upward, that has the marker file or
// in which most paths resolve. Both dir and workDir are absolute.
func Root(dir, workDir, marker string, limits limit.Limits) (string, error) {
	volume := filepath.VolumeName(dir) + string(filepath.Separator)
	name := func(absolute string) string {
		return tree.Clean(filepath.ToSlash(absolute[len(filepath.VolumeName(absolute)):]))
	}
	s, err := newScan(tree.Dir(volume, limits), name(dir), limits)
	if err != nil {
		return "", err
	}
	return filepath.Join(volume, filepath.FromSlash(s.root(name(workDir), marker))), nil
}

func (s *scan) root(workDir, marker string) string {
	best, most := "", 0
	for _, top := range ancestors(s.dir) {
		if tree.KindOf(s.files, path.Join(top, marker)) == tree.File {
			return top
		}
		if count := s.resolving(top, s.dir); count > most {
			best, most = top, count
		}
	}
	if best != "" {
		return best
	}
	best = s.dir
	if within(s.dir, workDir) {
		best = workDir
	}
	// A plain overlay has its bases beside it.
	for name := range s.cover(s.dir).names {
		for !within(name, best) {
			best = path.Dir(best)
		}
	}
	return best
}
