// Package config reads and writes .preflux.yaml.
//
// Call [Load] on the repository's files. [Template] and [Extend] make the file
// for "preflux init".
//
// The file may come from anyone who can open a pull request, so it cannot turn
// on decryption, show Secrets or name a path outside the repository.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"reflect"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// FileName is the name of the file, at the top of the repository.
const FileName = ".preflux.yaml"

// Version is the newest version of the format.
const Version = 1

// A File is the content of .preflux.yaml. Its paths are clean, slash-separated
// and relative to the top of the repository.
//
// A check tag tells [checkValue] what a field's strings must be, and a keys tag
// what a map's keys must be.
type File struct {
	Version      int `yaml:"version"`
	Settings     `yaml:",inline"`
	Path         string            `yaml:"path" check:"path"`
	FailOn       string            `yaml:"failOn" check:"severity"`
	ClosedWorld  bool              `yaml:"closedWorld"`
	Substitution string            `yaml:"substitution" check:"substitution"`
	SkipKinds    []string          `yaml:"skipKinds"`
	StripAttrs   []string          `yaml:"stripAttrs"`
	StripFields  []string          `yaml:"stripFields"`
	Sources      map[string]string `yaml:"sources" keys:"source" check:"path"` // KIND/NAMESPACE/NAME to a directory
	Mirrors      map[string]string `yaml:"mirrors" keys:"mirror" check:"mirror"`
	Rules        map[string]string `yaml:"rules" keys:"rule" check:"level"`
	Ignore       []Ignore          `yaml:"ignore"`
	Clusters     []Cluster         `yaml:"clusters"`
}

// Settings are facts about a cluster, stated for all or for one.
type Settings struct {
	KubeVersion  string          `yaml:"kubeVersion" check:"kubeVersion"`
	FluxVersion  string          `yaml:"fluxVersion" check:"fluxVersion"`
	APIVersions  []string        `yaml:"apiVersions"`
	FeatureGates map[string]bool `yaml:"featureGates"`
	External     []External      `yaml:"external"`
	Supply       []string        `yaml:"supply" check:"path"`
}

// A Cluster overrides what discovery would infer.
type Cluster struct {
	Name       string `yaml:"name"`
	Path       string `yaml:"path" check:"path"` // or a glob
	SourceRoot string `yaml:"sourceRoot" check:"path"`
	Source     string `yaml:"source" check:"source"` // KIND/NAMESPACE/NAME
	// AppliedAs is the spec of the Kustomization that applies the entry, with its namespace.
	AppliedAs map[string]any `yaml:"appliedAs" check:"appliedAs"`
	Settings  `yaml:",inline"`
}

// IsGlob reports whether the path stands for several clusters.
func (c Cluster) IsGlob() bool { return strings.ContainsAny(c.Path, "*?[{") }

// Covers reports whether what is stated holds for the cluster at an entry directory.
func (c Cluster) Covers(dir string) bool {
	return c.Path == dir || c.IsGlob() && doublestar.MatchUnvalidated(c.Path, dir)
}

// An External is a ConfigMap, Secret, Namespace or source that exists only in the cluster.
type External struct {
	Kind      string   `yaml:"kind" check:"externalKind"`
	Namespace string   `yaml:"namespace"`
	Name      string   `yaml:"name"`
	Keys      []string `yaml:"keys"` // nil for any key
}

// Load reads the file at the top of a tree. If there is none, it returns an empty
// File. Flux does not need the file, so it counts even if Git ignores it.
func Load(files tree.Tree, limits limit.Limits) (*File, error) {
	if tree.StatusOf(files, FileName) == tree.Link {
		return nil, fmt.Errorf("%s is a symbolic link, which Preflux does not follow: put the file itself there",
			FileName)
	}
	data, err := ReadFile(files, FileName)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{}, checkMisnamed(files)
	} else if err != nil {
		return nil, err
	}
	file, _, err := parse(data, limits.OrDefault())
	if err != nil {
		return nil, err
	}
	return file, checkMisnamed(files)
}

// ReadFile reads the configuration or a file that it supplies, from the disk if
// Git leaves it out.
func ReadFile(files tree.Tree, name string) ([]byte, error) {
	if tree.KindOf(files, name) == tree.Missing {
		files = tree.OnDisk(files)
	}
	return files.ReadFile(name)
}

// checkMisnamed refuses a file whose settings would be passed over.
func checkMisnamed(files tree.Tree) error {
	const misnamed = ".preflux.yml"
	_, err := ReadFile(files, misnamed)
	if err == nil || tree.StatusOf(files, misnamed) == tree.Link {
		return fmt.Errorf("%s is not read: its settings belong in %s", misnamed, FileName)
	}
	return nil
}

// parse returns a file's content and its top map, which is nil if it is empty.
func parse(data []byte, limits limit.Limits) (*File, *yaml.Node, error) {
	if err := limits.CheckFile(FileName, int64(len(data))); err != nil {
		return nil, nil, err
	}
	if err := limits.CheckYAML(FileName, data); err != nil {
		return nil, nil, err
	}
	top, err := onlyDocument(data)
	if err != nil || top == nil {
		return &File{}, nil, err
	}
	// A newer file has keys that would otherwise be called unknown.
	if err := checkVersion(top); err != nil {
		return nil, nil, err
	}
	if err := checkNode(top, reflect.TypeFor[File](), "the file", ""); err != nil {
		return nil, nil, err
	}
	var file File
	if err := top.Decode(&file); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", FileName, err)
	}
	file.cleanPaths()
	return &file, top, checkDistinct(file.Clusters, lookup(top, "clusters"))
}

func onlyDocument(data []byte) (top *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", FileName, err)
		case isNull(document.Content[0]):
		case top != nil:
			return nil, errorAt(document.Content[0], "a second YAML document begins; the file holds only one")
		default:
			top = document.Content[0]
		}
	}
}

func (f *File) cleanPaths() {
	clean := func(name *string) {
		if *name != "" {
			*name = path.Clean(*name)
		}
	}
	cleanAll := func(names []string) {
		for i := range names {
			clean(&names[i])
		}
	}
	clean(&f.Path)
	cleanAll(f.Supply)
	for source, dir := range f.Sources {
		f.Sources[source] = path.Clean(dir)
	}
	for i := range f.Clusters {
		cluster := &f.Clusters[i]
		clean(&cluster.Path)
		clean(&cluster.SourceRoot)
		cleanAll(cluster.Supply)
	}
}
