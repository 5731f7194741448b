package testserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// What every case has in common.
const (
	CaseEntry   = "cluster"        // the entry directory in its repository
	CaseAddress = "127.0.0.1:8080" // where its sources are
	CaseBase    = "before"         // the tag of the revision that a merge begins with
	CaseURL     = "http://" + CaseAddress + "/git/repo.git"
)

// A Case is a small repository, and what real Flux did with it.
type Case struct {
	Name, Dir    string              // Dir is absolute
	Supply       string              // the file of objects that were in the cluster before Flux, or ""
	Flags        map[string][]string // by controller
	FeatureGates string              // from Flags, as in "A=false,B=true"
	KubeVersion  string              // as in "1.34.3"

	Units   map[string]Unit   // by "Kind/namespace/name"
	Sources map[string]Source // likewise
	// IsMerge says that the cluster ran another revision first. Effects has what became of each
	// object that was not left as it was, by "Kind/namespace/name".
	IsMerge  bool
	Effects  map[string]string
	Findings *Findings // nil if the case states none
}

// A Unit is what became of a Kustomization or a HelmRelease.
type Unit struct {
	Ready, Suspended                       bool
	Reason, Message                        string
	Objects, Hooks, CRDs, CreatedNamespace []map[string]any
}

// Sent returns all that Flux sent to the API server for the unit.
func (u Unit) Sent() []map[string]any {
	return slices.Concat(u.Objects, u.Hooks, u.CRDs, u.CreatedNamespace)
}

// A Source is what became of a source.
type Source struct {
	Ready, Suspended          bool
	Revision, Reason, Message string
}

// Findings say what a run with default flags and nothing supplied must report.
type Findings struct {
	Expect  []Finding // if empty, there must be no finding at all
	Never   []string  // texts that must not be printed
	Fixable bool      // whether the repository must pass once it has been fixed
	Fixed   []Fixed
	// Racy says that the effects of a merge depend on timing.
	Racy bool
}

// A Finding is one that must be reported, with a hint.
type Finding struct {
	Rule     OneOf
	Severity OneOf
	At       OneOf    // as in "file:line"
	Mentions []string // each is in the message, the hint or a note
}

// OneOf is a list of acceptable texts. In JSON, one text may stand alone.
type OneOf []string

// UnmarshalJSON implements [json.Unmarshaler].
func (o *OneOf) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// Fixed is a value that a field must have after fixing.
type Fixed struct {
	Object string // as in "Kind/namespace/name"
	Field  []any  // keys, and indexes as float64
	Value  any
}

// Healthy reports whether every unit is ready or suspended.
func (c *Case) Healthy() bool {
	for _, unit := range c.Units {
		if !unit.Ready && !unit.Suspended {
			return false
		}
	}
	return true
}

// LoadCase reads a case. If it has not been recorded yet, it has no units.
func LoadCase(dir string) (*Case, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if !exists(filepath.Join(dir, "repo")) {
		return nil, fmt.Errorf("%s is not a case: it has no directory repo", dir)
	}
	c := &Case{Name: filepath.Base(dir), Dir: dir, Units: map[string]Unit{}}
	if supply := filepath.Join(dir, "preexisting.yaml"); exists(supply) {
		c.Supply = supply
	}
	var recorded struct {
		Kustomizations, HelmReleases map[string]Unit
		Sources                      map[string]Source
		Effects                      map[string]string
		RecordedWith                 struct{ Kubernetes string }
	}
	err = errors.Join(readJSON(dir, "expected.json", &recorded), readJSON(dir, "flags.json", &c.Flags),
		readJSON(dir, "findings.json", &c.Findings))
	if err != nil {
		return nil, err
	}
	c.Sources = recorded.Sources
	c.IsMerge, c.Effects = exists(filepath.Join(dir, "before")), recorded.Effects
	c.KubeVersion = strings.TrimPrefix(recorded.RecordedWith.Kubernetes, "v")
	for name, unit := range recorded.Kustomizations {
		c.Units["Kustomization/"+name] = unit
	}
	for name, unit := range recorded.HelmReleases {
		c.Units["HelmRelease/"+name] = unit
	}
	var gates []string
	for _, controller := range slices.Sorted(maps.Keys(c.Flags)) {
		for _, flag := range c.Flags[controller] {
			if list, found := strings.CutPrefix(flag, "--feature-gates="); found {
				gates = append(gates, list)
			}
		}
	}
	c.FeatureGates = strings.Join(gates, ",")
	return c, nil
}

// readJSON leaves into alone if there is no such file.
func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, name), err)
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
