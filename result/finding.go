package result

import (
	"cmp"
	"fmt"
	"strings"
)

// A Severity says what a finding means for Flux.
type Severity string

const (
	// Error means that Flux fails.
	Error Severity = "error"
	// Warning means that Flux succeeds, with a result that nobody intended.
	Warning Severity = "warning"
)

// A Pos is a place in a file, which is named from the repository's root. Line
// and Column count from 1, and are 0 when unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String returns FILE:LINE:COLUMN, less what is unknown.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Compare orders positions by file, line and column.
func (p Pos) Compare(other Pos) int {
	return cmp.Or(strings.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line),
		cmp.Compare(p.Column, other.Column))
}

// A Note names another place or fact that is involved in a finding.
type Note struct {
	Pos
	Message string `json:"message"`
}

// A Finding is a problem in the repository. No part of it holds a Secret's
// value.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Cluster  string   `json:"cluster,omitempty"`
	// AlsoIn names the other clusters that have the same warning.
	AlsoIn []string `json:"alsoIn,omitempty"`
	Unit   string   `json:"unit,omitempty"` // KIND/NAMESPACE/NAME
	// Object, as KIND/NAMESPACE/NAME or KIND/NAME, and its Field are what the finding is
	// about, if that is known.
	Object string `json:"object,omitempty"`
	Field  string `json:"field,omitempty"`
	Pos
	Message string   `json:"message"`
	Hint    string   `json:"hint,omitempty"`
	Notes   []Note   `json:"notes,omitempty"`
	Snippet string   `json:"snippet,omitempty"` // the text of the line
	Blocks  []string `json:"blocks,omitempty"`  // the units that wait because of it
	Fixable bool     `json:"fixable,omitempty"` // whether "preflux fix" has an edit to try

	// New is set if there is a base, and says that the base does not have the finding.
	New *bool `json:"new,omitempty"`
	// OnBase says that the position is in the base's files, since the change removes what it is about.
	OnBase bool `json:"onBase,omitempty"`
	// Unchecked says that the repository may be right, but a source does not answer.
	Unchecked bool `json:"unchecked,omitempty"`
	// Cause, if set, is something that shows in many places, such as a removed API. It is
	// reported once, at the first of them, and Others has the rest.
	Cause  string       `json:"cause,omitempty"`
	Others []Occurrence `json:"others,omitempty"`
}

// An Occurrence is a further place at which the cause of a finding shows.
type Occurrence struct {
	Cluster string `json:"cluster,omitempty"`
	Unit    string `json:"unit,omitempty"`
	Object  string `json:"object,omitempty"`
	Field   string `json:"field,omitempty"`
	Pos
	Message string `json:"message"`
}

// Compare orders findings by position, then by all that tells them apart.
func (f Finding) Compare(other Finding) int {
	return cmp.Or(f.Pos.Compare(other.Pos), strings.Compare(f.Rule, other.Rule),
		strings.Compare(f.Cluster, other.Cluster),
		strings.Compare(f.Unit, other.Unit), strings.Compare(f.Message, other.Message))
}

// A Rule is one kind of finding.
type Rule struct {
	Name string `json:"name"`
	// Severity is the usual one. Doc says when a finding has the other.
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"` // one line
	Doc      string   `json:"doc"`     // Markdown
}
