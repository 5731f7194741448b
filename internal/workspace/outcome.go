package workspace

import (
	"slices"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/result"
)

// An outcome is what a call's findings come to.
type outcome struct {
	mistaken   bool // the repository has a finding that fails the call
	incomplete bool // something could not be checked
	unable     bool // and that is not allowed
}

func (o outcome) failed() bool       { return o.mistaken || o.unable }
func (o outcome) inconclusive() bool { return o.unable && !o.mistaken }

// weigh adds a finding to an outcome.
func (c *call) weigh(o *outcome, f check.Finding) {
	switch {
	case f.Unreachable:
		o.incomplete = true
		o.unable = o.unable || !f.Unchecked || !c.AllowUnchecked
	case f.Severity == result.Error || c.failOn == result.Warning:
		o.mistaken = true
	}
}

// presented returns the findings of all clusters as a result lists them: in order, an
// error for each unit that it fails, a warning once, and each shared cause once.
func (c *call) presented(findings []result.Finding) []result.Finding {
	type sameWarning struct {
		result.Identity
		message string
	}
	listed := []result.Finding{}
	indexOf := map[sameWarning]int{}
	for _, f := range findings {
		key := sameWarning{f.Identity(), f.Message}
		if i, known := indexOf[key]; known && f.Severity == result.Warning {
			if first := &listed[i]; f.Cluster != first.Cluster && !slices.Contains(first.AlsoIn, f.Cluster) {
				first.AlsoIn = append(first.AlsoIn, f.Cluster)
			}
			continue
		}
		indexOf[key] = len(listed)
		listed = append(listed, f)
	}
	return c.byCause(listed)
}

// byCause sorts findings, and lists each shared cause once. What is allowed to stay
// unchecked becomes a warning.
func (c *call) byCause(findings []result.Finding) []result.Finding {
	for i, f := range findings {
		if f.Unchecked && c.AllowUnchecked {
			findings[i].Severity = result.Warning
		}
	}
	slices.SortStableFunc(findings, result.Finding.Compare)
	return result.MergeCauses(findings)
}
