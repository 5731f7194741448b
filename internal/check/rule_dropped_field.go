package check

import (
	"bytes"
	"path"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var droppedFieldRule = &Rule{
	Name:     "dropped-field",
	Severity: result.Warning,
	Summary:  "Flux silently drops a field, labels or documents",
	Doc: "Flux silently drops a misspelt field of a built-in kind. It drops all the labels of an object if one\n" +
		"of them is not a string. It reads only the first document of a file that is in UTF-16, or whose\n" +
		"lines end in a bare carriage return. It ignores a misspelt field in the `kustomization.yaml` at\n" +
		"`spec.path`.",
	Run: func(p *Pass) {
		p.eachUnit(p.droppedFields)
		p.eachUnit(p.droppedSetting)
		p.eachUnit(p.droppedDocuments)
	},
}

func (p *Pass) droppedFields(u *engine.Unit) {
	for _, remark := range u.Result.Build.Remarks {
		switch remark.Kind {
		case engine.DroppedField:
			d := finding(p.fieldOf(u, remark, ""), "Flux silently drops %s of %s, because a %s has no such field",
				remark.Path, remark.Object, remark.Object.Kind)
			d.hint("remove it, or indent it under the field that it belongs to")
			if remark.Detail != "" {
				d.hint("did you mean %s?", remark.Detail)
			}
			if remark.IsOnlyNear {
				d.Remedy = renaming(u, d.Spot, remark.Detail)
			}
			// What another project's manifest does is not the user's to fix.
			if d.Spot.Remote == "" {
				p.report(u, d)
			}
		case engine.DroppedLabels:
			if !slices.ContainsFunc(p.remarksAt(u, remark.Object, remark.Path), func(r engine.Remark) bool {
				return is(r, postbuild.Retyped)
			}) {
				p.report(u, finding(p.fieldOf(u, remark, ""),
					"Flux silently drops all the %s of %s, because %s is not a string", remark.Path[1], remark.Object,
					remark.Path[2]).
					hint("put quotes around its value"))
			}
		case engine.DroppedObject:
			p.report(u, finding(p.fieldOf(u, remark, ""),
				"Flux silently drops %s, because substitution leaves it without a name", remark.Object).
				hint("give the variable a value that is a string"))
		}
	}
}

// droppedSetting reports an unknown field in the kustomization.yaml at spec.path. If it was meant to be
// resources, Flux prunes everything.
func (p *Pass) droppedSetting(u *engine.Unit) {
	if u.Kustomization == nil || u.Failed() || !u.Result.Files.Own {
		return
	}
	if field, spot, hint := p.tracer.UnknownSetting(u); field != "" {
		p.report(u, finding(spot, "Flux silently drops %s, because a kustomization.yaml has no such field", field).
			hint("%s", hint))
	}
}

// droppedDocuments reports a file that kustomize cannot split into documents, and
// so reads only the first of.
func (p *Pass) droppedDocuments(u *engine.Unit) {
	if u.Kustomization == nil || u.Failed() || !u.Result.Files.Own {
		return
	}
	for _, file := range u.Result.Read() {
		file = path.Join(u.Result.Files.Top, file)
		data, _ := p.Repository.ReadFile(file)
		wide := bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
		isOneLine := len(data) > 0 && bytes.IndexByte(data, '\n') < 0
		if (wide || isOneLine) && (path.Ext(file) == ".yaml" || path.Ext(file) == ".yml") && trace.Documents(data) > 1 {
			p.report(u, finding(trace.Spot{Pos: result.Pos{File: file, Line: 1}, Secret: true},
				"Flux silently drops all but the first document of %s", file).
				hint("save the file as UTF-8, with LF or CRLF at the ends of lines"))
		}
	}
}
