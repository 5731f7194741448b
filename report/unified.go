package report

import (
	"io"
	"path"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// Edits prints what fix changes, as a unified diff that git apply accepts.
func Edits(w io.Writer, edits []result.Edit, style Style) error {
	return printTo(w, style, func(p *printer) {
		for _, edit := range edits {
			p.unified("a/"+edit.File, "b/"+edit.File, edit.Before, edit.After)
		}
	})
}

// unifiedChange prints a change as a diff of the object's YAML.
func (p *printer) unifiedChange(c result.Change) {
	name := func(side, unit string, o *object.Object) string {
		if o == nil {
			return "/dev/null"
		}
		return side + "/" + path.Join(c.Cluster, unit, c.Object())
	}
	from := c.Unit
	if c.MovedFrom != "" {
		from = c.MovedFrom
	}
	p.unified(name("a", from, c.Old), name("b", c.Unit, c.New), yamlOf(c.Old), yamlOf(c.New))
}

func (p *printer) unified(from, to, before, after string) {
	at := 0
	for line := range strings.Lines(udiff.Unified(visible(from), visible(to), before, after)) {
		tone := opColor(line[0])
		at++
		if at <= 2 {
			tone = bold
		}
		// A file's CRLF has to stay, or the patch does not apply.
		text, crlf := strings.CutSuffix(strings.TrimSuffix(line, "\n"), "\r")
		p.spans(span{tone, text})
		if crlf {
			p.raw("\r")
		}
		p.raw("\n")
	}
}
