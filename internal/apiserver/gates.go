package apiserver

import (
	"sync"

	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/pkg/capabilities"
)

// Kubernetes' code reads its feature gates from one variable of the process. So servers of
// one version work side by side, and those of different versions take turns.
var gates struct {
	sync.RWMutex
	minor int // the version that the gates emulate, or 0 before the first use
}

// WithGates runs work with the feature gates that the server's version has by default.
// Work must not call it again.
func (s *Server) WithGates(work func()) {
	gates.RLock()
	for gates.minor != s.emulated {
		gates.RUnlock()
		emulate(s.emulated)
		gates.RLock()
	}
	defer gates.RUnlock()
	work()
}

func emulate(minor int) {
	gates.Lock()
	defer gates.Unlock()
	// Every distribution runs its API server with --allow-privileged.
	capabilities.Setup(true, 0)
	// It fails only for a gate that was set by hand and cannot be at this version.
	_ = feature.DefaultMutableFeatureGate.SetEmulationVersion(utilversion.MajorMinor(1, uint(minor)))
	gates.minor = minor
}
