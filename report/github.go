package report

import (
	"fmt"
	"strings"

	"github.com/preflux/preflux/result"
)

// GitHub keeps this many annotations of each level from one step, and this much
// of each message.
const (
	mostAnnotations   = 10
	longestAnnotation = 4096
)

// annotations prints workflow commands that mark the problems' lines.
func (p *printer) annotations(problems []*problem) {
	message := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	shown, left := map[result.Severity]int{}, 0
	for _, one := range problems {
		shown[one.Severity]++
		if shown[one.Severity] > mostAnnotations {
			left++
			continue
		}
		level, properties := "warning", ""
		if one.Severity == result.Error {
			level = "error"
		}
		if one.File != "" {
			properties = "file=" + property.Replace(visible(one.File)) + ","
		}
		if one.File != "" && one.Line > 0 {
			properties += fmt.Sprintf("line=%d,", one.Line)
			if one.Column > 0 {
				properties += fmt.Sprintf("col=%d,", one.Column)
			}
		}
		p.raw("::", level, " ", properties, "title=", property.Replace(visible("preflux "+one.Rule)),
			"::", message.Replace(clip(one.prose(), longestAnnotation)), "\n")
	}
	if left > 0 {
		p.raw("::notice title=preflux::GitHub has no room for ", count(left, "more finding"),
			"; see the step's log for all of them\n")
	}
}
