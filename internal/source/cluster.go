package source

import (
	"cmp"

	"github.com/fluxcd/pkg/apis/meta"
)

// A Cluster is what is known of a source's surroundings. The zero value knows nothing.
type Cluster struct {
	// Secret looks up a Secret in the source's namespace. If it is not known, the
	// machine's credentials are used, or else none.
	Secret func(name string) (secret Secret, known bool)
	// PullSecrets returns the imagePullSecrets of a service account there. They are
	// not known if the account may also have an identity of its own.
	PullSecrets func(serviceAccount string) (names []string, known bool)

	Helm HelmLimits
}

// A Secret is one that a source names.
type Secret struct {
	Type string // empty if that is not known
	Data map[string][]byte
}

// HelmLimits are source-controller's --helm-*-max-size flags. Zero stands for the default.
type HelmLimits struct{ Index, Chart, ChartFile int64 }

const defaultChartFileLimit = 5 << 20

func (l HelmLimits) orDefault() HelmLimits {
	return HelmLimits{
		Index: cmp.Or(l.Index, 50<<20), Chart: cmp.Or(l.Chart, 10<<20),
		ChartFile: cmp.Or(l.ChartFile, defaultChartFileLimit),
	}
}

func (c Cluster) secret(ref *meta.LocalObjectReference) (Secret, bool) {
	if c.Secret == nil || ref == nil {
		return Secret{}, false
	}
	if secret, known := c.Secret(ref.Name); known {
		return secret, true
	}
	return Secret{}, false
}

// value returns what a Secret has under the first of the keys that it sets.
func (s Secret) value(keys ...string) string {
	for _, key := range keys {
		if len(s.Data[key]) > 0 {
			return string(s.Data[key])
		}
	}
	return ""
}

func (s Secret) has(key string) bool {
	_, found := s.Data[key]
	return found
}

// is reports whether a Secret is of a type. Without a known type, its key decides.
func (s Secret) is(secretType, key string) bool {
	return s.Type == secretType || s.Type == "" && s.has(key)
}
