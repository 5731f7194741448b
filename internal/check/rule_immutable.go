package check

import (
	"github.com/preflux/preflux/internal/diff"
	"github.com/preflux/preflux/result"
)

var immutableRule = &Rule{
	Name:     "immutable",
	Severity: result.Error,
	Summary:  "Merging changes a field that cannot be updated",
	Doc: "In `diff` only: merging changes a field that cannot be updated, and the object is not marked to " +
		"be replaced.",
	Scope: WhenMerging,
	Run:   func(p *Pass) { p.reportDangers(diff.Immutable) },
}
