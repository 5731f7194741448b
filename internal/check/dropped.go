package check

import (
	"bytes"
	"path"
	"slices"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

func (c *checker) droppedFields(u *engine.Unit) {
	for _, remark := range u.Remarks {
		switch remark.Kind {
		case engine.DroppedField:
			d := warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops %s of %s, because a %s has no such field", remark.Path, remark.Object, remark.Object.Kind)
			if d.hint("remove it, or check its indentation"); remark.Detail != "" {
				d.hint("did you mean %s?", remark.Detail)
			}
			// What another project's manifest does is not the user's to mend.
			if d.Spot.Remote == "" {
				c.report(u, d)
			}
		case engine.DroppedLabels:
			if !slices.ContainsFunc(c.remarksAt(u, remark.Object, remark.Path), func(r engine.Remark) bool { return is(r, postbuild.Retyped) }) {
				c.report(u, warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops all the %s of %s, because %s is not a string", remark.Path[1], remark.Object, remark.Path[2]).
					hint("put quotes around its value"))
			}
		case engine.DroppedObject:
			c.report(u, warning(diag.RuleDroppedField, c.fieldOf(u, remark, ""), "Flux silently drops %s, because substitution leaves it without a name", remark.Object).
				hint("give the variable a value that is a string"))
		}
	}
}

// droppedDocuments reports a file that kustomize cannot split into documents, and
// so reads only the first of.
func (c *checker) droppedDocuments(u *engine.Unit) {
	if u.Kustomization == nil || u.Failed() || !u.Files.Own {
		return
	}
	for _, file := range u.Read() {
		file = path.Join(u.Files.Top, file)
		data, _ := c.Repository.ReadFile(file)
		wide := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
		if (wide || bytes.IndexByte(data, '\n') < 0) && (path.Ext(file) == ".yaml" || path.Ext(file) == ".yml") && trace.Documents(data) > 1 {
			c.report(u, warning(diag.RuleDroppedField, trace.Spot{Pos: diag.Pos{File: file, Line: 1}, Secret: true}, "Flux silently drops all but the first document of %s", file).
				hint("save the file as UTF-8, with LF or CRLF at the ends of lines"))
		}
	}
}
