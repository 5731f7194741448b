package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

// indexFile and chartVersion have the fields of Helm's types, whose package would
// bring its plugin runtime with it.
type indexFile struct {
	ServerInfo  map[string]any             `json:"serverInfo"`
	APIVersion  string                     `json:"apiVersion"`
	Generated   time.Time                  `json:"generated"`
	Entries     map[string][]*chartVersion `json:"entries"`
	PublicKeys  []string                   `json:"publicKeys"`
	Annotations map[string]string          `json:"annotations"`
}

type chartVersion struct {
	*chartv2.Metadata
	URLs          []string  `json:"urls"`
	Created       time.Time `json:"created"`
	Removed       bool      `json:"removed"`
	Digest        string    `json:"digest"`
	Checksum      string    `json:"checksum"`
	Engine        string    `json:"engine"`
	TillerVersion string    `json:"tillerVersion"`
	URL           string    `json:"url"`
}

// An indexEntry is one version of a chart.
type indexEntry struct {
	Version string
	Created time.Time
	Digest  string
	URLs    []string
	invalid error // why Flux passes it over
}

// indexText is an index that Flux can read.
type indexText struct {
	names    []string
	sections map[string][]byte // each chart's list, if the index could be cut
	whole    func() (map[string][]indexEntry, error)
}

func readIndex(data []byte) (*indexText, error) {
	text := &indexText{whole: sync.OnceValues(func() (map[string][]indexEntry, error) { return parseIndex(data) })}
	text.sections = cutIndex(data)
	if text.sections != nil {
		text.names = slices.Collect(maps.Keys(text.sections))
		return text, nil
	}
	whole, err := text.whole()
	text.names = slices.Collect(maps.Keys(whole))
	return text, err
}

// entries returns the versions of one chart.
func (t *indexText) entries(name string) ([]indexEntry, error) {
	var versions []*chartVersion
	// A section does not parse alone if it uses another's anchor.
	if t.sections != nil && yaml.UnmarshalStrict(t.sections[name], &versions) == nil {
		return entriesOf(versions), nil
	}
	whole, err := t.whole()
	return slices.Clone(whole[name]), err
}

// parseIndex does what IndexFromBytes in source-controller does. YAML is held to
// Helm's fields, and JSON is not.
func parseIndex(data []byte) (map[string][]indexEntry, error) {
	var file indexFile
	var err error
	if json.Valid(data) {
		err = json.Unmarshal(data, &file)
	} else {
		err = yaml.UnmarshalStrict(data, &file)
	}
	if err != nil {
		// The cause comes after the names of the library's layers.
		_, cause, _ := strings.Cut(err.Error(), "JSON: json: ")
		return nil, fmt.Errorf("%.200s", strings.Join(strings.Fields(cmp.Or(cause, err.Error())), " "))
	}
	if file.APIVersion == "" {
		return nil, errors.New("it has no apiVersion")
	}
	charts := map[string][]indexEntry{}
	for name, versions := range file.Entries {
		charts[name] = entriesOf(versions)
	}
	return charts, nil
}

func entriesOf(versions []*chartVersion) []indexEntry {
	var entries []indexEntry
	for _, v := range versions {
		if v == nil {
			continue
		}
		metadata := cmp.Or(v.Metadata, &chartv2.Metadata{})
		metadata.APIVersion = cmp.Or(metadata.APIVersion, chartv2.APIVersionV1)
		invalid := metadata.Validate()
		// Flux lets this one pass, as JFrog's indexes drop the aliases.
		if invalid != nil && strings.Contains(invalid.Error(), "more than one dependency with name or alias") {
			invalid = nil
		}
		entries = append(entries, indexEntry{
			Version: metadata.Version, Created: v.Created, Digest: v.Digest, URLs: v.URLs, invalid: invalid,
		})
	}
	return entries
}
