package check

import (
	"slices"

	"github.com/preflux/preflux/result"
)

// It has no Run, since only all the clusters together show that an entry is unused.
var unusedIgnoreRule = &Rule{
	Name:     "unused-ignore",
	Severity: result.Warning,
	Summary:  "An entry of ignore matches no finding",
	Doc: "An entry of `ignore` in `.preflux.yaml` matches no finding, but would hide a future one. It is\n" +
		"reported by a `test` of the whole repository, without a base.",
}

// UnusedIgnore returns the finding for an entry of ignore that names a rule and matches
// nothing. It returns false if a test without a base cannot tell.
func UnusedIgnore(pos result.Pos, rule string) (_ result.Finding, canTell bool) {
	needsBase := slices.ContainsFunc(rules, func(known *Rule) bool {
		return known.Name == rule && (known.Scope == WhenMerging || known.Run == nil)
	})
	return result.Finding{
		Rule: unusedIgnoreRule.Name, Severity: unusedIgnoreRule.Severity, Pos: pos,
		Message: "this entry of ignore matches no finding of " + rule,
		Hint:    "remove the entry, or update it if the file or object has been renamed",
	}, !needsBase
}
