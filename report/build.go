package report

import (
	"bytes"
	"fmt"
	"io"

	"github.com/preflux/preflux/result"
)

// Build prints a build's objects, as YAML documents or as one JSON array with an
// object on each line.
func Build(w io.Writer, format string, build *result.Build) error {
	format, err := resolve("build", format)
	if err != nil {
		return err
	}
	for _, unit := range build.Units {
		if format == "yaml" && len(unit.YAML) < len(unit.Objects) {
			return fmt.Errorf("%s was rendered without its YAML", unit.Unit)
		}
	}
	if format == "yaml" {
		return printTo(w, Style{}, func(p *printer) {
			for _, unit := range build.Units {
				for _, document := range unit.YAML {
					p.raw("---\n")
					_, _ = p.out.Write(document)
					if !bytes.HasSuffix(document, []byte("\n")) {
						p.raw("\n")
					}
				}
			}
		})
	}
	for _, unit := range build.Units {
		for _, o := range unit.Objects {
			if err := o.Err(); err != nil {
				return fmt.Errorf("%s: %w", o.ID(), err)
			}
		}
	}
	return printTo(w, Style{}, func(p *printer) {
		before, end := "[\n", "[]\n"
		for _, unit := range build.Units {
			for _, o := range unit.Objects {
				p.raw(before)
				_, _ = p.out.Write(escapeJSON(o.JSON()))
				before, end = ",\n", "\n]\n"
			}
		}
		p.raw(end)
	})
}
