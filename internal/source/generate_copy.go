package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/tree"
)

const wildcards = "*?[]"

// A copying is one copy operation under way.
type copying struct {
	swapi.CopyOperation
	from   *Artifact
	source tree.Tree
	files  *layout
}

func (g *generation) copy(operation swapi.CopyOperation) (err error) {
	if operation.From, err = g.captured.expand(operation.From); err != nil {
		return err
	}
	if operation.To, err = g.captured.expand(operation.To); err != nil {
		return err
	}
	target, valid := strings.CutPrefix(operation.To, "@artifact/")
	if !valid {
		return fmt.Errorf("the target %q does not start with @artifact/", operation.To)
	}
	for _, pattern := range operation.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid pattern to exclude", pattern)
		}
	}
	from, source, pattern, err := cutAlias(operation.From, g.sources)
	if err != nil {
		return err
	}
	c := copying{operation, from, source, g.files}
	if strings.ContainsAny(pattern, wildcards) {
		return c.matches(pattern, path.Clean(target))
	}
	return c.single(path.Clean(pattern), path.Clean(target))
}

// single copies a file or a directory, as cp -r does.
func (c copying) single(name, target string) error {
	switch kind := tree.KindOf(c.source, name); {
	case kind == tree.Missing:
		return c.nothing(fmt.Errorf("the source has no %s", name))
	case kind == tree.File && c.excludes(name, "."):
		return nil
	case c.Strategy == swapi.ExtractStrategy:
		if kind != tree.File || !isTarball(name) {
			return errors.New("the Extract strategy needs a .tar.gz or .tgz file")
		}
		return c.extract(name, target)
	case kind == tree.Directory || strings.HasSuffix(c.To, "/") || c.files.isDir(target):
		target = path.Join(target, path.Base(name))
	}
	return c.entry(name, target, name)
}

func (c copying) matches(pattern, target string) error {
	names, err := c.glob(pattern)
	if err != nil {
		return err
	}
	// The last directory before any wildcard, which exclusions may start from.
	base := path.Dir(pattern[:strings.IndexAny(pattern, wildcards)] + "x")
	names = slices.DeleteFunc(names, func(name string) bool { return c.excludes(name, base) })
	if len(names) == 0 {
		return c.nothing(errors.New("nothing matches, or all that does is excluded"))
	}
	for _, name := range names {
		// Only dir/** drops the directory. Any other match keeps its whole path.
		kept := name
		if dir, found := strings.CutSuffix(pattern, "/**"); found {
			kept = strings.TrimPrefix(name, dir+"/")
		}
		if c.Strategy != swapi.ExtractStrategy {
			err = c.entry(name, path.Join(target, kept), base)
		} else if isTarball(name) {
			err = c.extract(name, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c copying) nothing(err error) error {
	if c.Optional {
		return nil
	}
	return err
}

// glob returns what a pattern matches. Except when extracting, Flux uses
// [fs.Glob], to which ** is just *: dir/** reaches deeper only because the
// directories that it matches are copied whole.
func (c copying) glob(pattern string) (names []string, err error) {
	if c.Strategy == swapi.ExtractStrategy {
		err = tree.Walk(c.source, ".", func(name string, _ bool) error {
			matched, err := doublestar.Match(pattern, name)
			if matched {
				names = append(names, name)
			}
			return err
		})
		return names, err
	}
	names = []string{"."}
	for step := range strings.SplitSeq(path.Clean(pattern), "/") {
		var deeper []string
		for _, dir := range names {
			entries, _ := c.source.ReadDir(dir)
			for _, entry := range entries {
				matched, err := path.Match(step, entry.Name)
				if err != nil {
					return nil, err
				}
				if matched {
					deeper = append(deeper, path.Join(dir, entry.Name))
				}
			}
		}
		names = deeper
	}
	return names, nil
}

func (c copying) excludes(name, base string) bool {
	relative, inside := below(base, name)
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || inside && doublestar.MatchUnvalidated(pattern, relative) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}

// entry copies a file or directory to exactly target. Files inside a directory
// are overwritten even under the Merge strategy.
func (c copying) entry(name, target, base string) error {
	if tree.KindOf(c.source, name) == tree.File {
		if c.Strategy == swapi.MergeStrategy && c.files.isFile(target) {
			return c.merge(name, target)
		}
		return c.file(name, target)
	}
	if err := c.files.mkdir(target); err != nil {
		return err
	}
	return tree.Walk(c.source, name, func(inner string, isDir bool) error {
		relative, _ := below(name, inner)
		switch {
		case c.excludes(inner, base):
			return fs.SkipDir
		case isDir:
			return c.files.mkdir(path.Join(target, relative))
		}
		return c.file(inner, path.Join(target, relative))
	})
}

func (c copying) file(name, target string) error {
	return c.files.put(target, file{read: func() ([]byte, error) {
		return c.source.ReadFile(name)
	}, from: c.from, original: name})
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".tar.gz")
}

func (c copying) extract(name, target string) error {
	archive, err := c.source.ReadFile(name)
	if err == nil {
		err = c.files.mkdir(target)
	}
	if err == nil {
		err = c.files.untar(archive, target, refuseLinks)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// merge lays the YAML in name over that in target.
func (c copying) merge(name, target string) error {
	base, err := c.readYAML(c.files, target)
	if err != nil {
		return err
	}
	overlay, err := c.readYAML(c.source, name)
	if err != nil {
		return err
	}
	mergeMaps(base, overlay)
	data, err := yaml.Marshal(base)
	if err != nil {
		return err
	}
	return c.files.put(target, file{data: data})
}

// readYAML merges the documents of a file.
func (c copying) readYAML(files tree.Tree, name string) (map[string]any, error) {
	data, err := files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for documents := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return merged, nil
		}
		var document map[string]any
		if err == nil {
			err = yaml.Unmarshal(text, &document)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		mergeMaps(merged, document)
	}
}

// mergeMaps merges maps and replaces all else, lists too.
func mergeMaps(base, overlay map[string]any) {
	for key, value := range overlay {
		below, wasMap := base[key].(map[string]any)
		if above, isMap := value.(map[string]any); wasMap && isMap {
			mergeMaps(below, above)
		} else {
			base[key] = value
		}
	}
}
