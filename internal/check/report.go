package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/mask"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
)

// A draft is a finding that a rule is putting together.
type draft struct {
	Finding
	spot trace.Spot
	// stops is the first stage that an error keeps the unit from.
	stops stage
}

func failure(rule string, spot trace.Spot, format string, args ...any) *draft {
	d := warning(rule, spot, format, args...)
	d.Severity = diag.Error
	return d
}

func warning(rule string, spot trace.Spot, format string, args ...any) *draft {
	d := &draft{spot: spot, stops: begun}
	d.Rule, d.Severity, d.Pos, d.Message = rule, diag.Warning, spot.Pos, fmt.Sprintf(format, args...)
	return d
}

func (d *draft) hint(format string, args ...any) *draft {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

func (d *draft) note(pos diag.Pos, format string, args ...any) *draft {
	if note := (diag.Note{Pos: pos, Message: fmt.Sprintf(format, args...)}); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
	return d
}

// assume turns an error that rests on something unknown into a warning.
func (d *draft) assume() *draft {
	d.Rule, d.Severity = diag.RuleAssumed, diag.Warning
	return d
}

// report completes and keeps a finding, unless it is silenced. It returns
// whether an error stands.
func (c *checker) report(u *engine.Unit, d *draft) bool {
	if c.RenderOnly && d.Severity != diag.Error {
		return false
	}
	c.complete(u, d)
	// Silence cannot make a partial render pass for a whole one.
	if !c.RenderOnly && !d.Unreachable && c.silenced(d.Finding.Finding) {
		return false
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.verdict.Findings = append(c.verdict.Findings, d.Finding)
	if earlier, found := c.stops[u]; d.Severity == diag.Error && (!found || d.stops < earlier) {
		c.stops[u] = d.stops
	}
	return d.Severity == diag.Error
}

func (c *checker) complete(u *engine.Unit, d *draft) {
	secrets := u.Secrets
	if via := d.spot.Via; via != nil && via.Variables != nil {
		secrets = slices.Concat(secrets, via.Secrets)
		c.noteVariables(d, via)
	}
	if d.spot.Remote != "" {
		d.note(diag.Pos{}, "it is at %s, in a source outside this repository", d.spot.Remote)
	}
	if d.File == "" {
		d.Pos = c.tracer.Unit(u, trace.At()).Pos
	}
	d.Of, d.Cluster, d.Unit, d.Fixable = u, c.Name, u.ID.String(), d.Remedy != nil
	if lines := c.tracer.Lines(d.File); !d.spot.Secret && d.Line > 0 && d.Line <= len(lines) && !nearSecret(d.File, lines, d.Line) {
		d.Snippet = lines[d.Line-1]
	}
	masker := mask.New(secrets)
	d.Message, d.Hint, d.Snippet = masker.Text(d.Message), masker.Text(d.Hint), masker.Text(d.Snippet)
	if len(d.Snippet) > longestSnippet {
		d.Snippet = ""
	}
	for i := range d.Notes {
		d.Notes[i].Message = masker.Text(d.Notes[i].Message)
	}
}

const longestSnippet = 400

// Place completes a finding that was made elsewhere. It returns false if the
// finding is silenced.
func Place(cluster *engine.Cluster, tracer *trace.Tracer, options Options, u *engine.Unit, spot trace.Spot, f diag.Finding) (diag.Finding, bool) {
	c := &checker{Options: options, Cluster: cluster, tracer: tracer}
	d := &draft{Finding: Finding{Finding: f}, spot: spot}
	d.Pos = spot.Pos
	c.complete(u, d)
	return d.Finding.Finding, !c.silenced(d.Finding.Finding)
}

// noteVariables says where the variables in a finding's field are set.
func (c *checker) noteVariables(d *draft, via *engine.Unit) {
	expressions := postbuild.Expressions(d.spot.Text)
	if strings.Contains(d.spot.Text, "\n") {
		expressions = postbuild.Expressions(c.tracer.Line(d.Pos))
	}
	for _, e := range expressions {
		for _, name := range e.Names() {
			source, found := via.Variables.Find(name)
			if !found || e.Escaped {
				continue
			}
			if pos := c.tracer.Variable(via, source, name).Pos; source.IsSecret() || len(source.Values[name]) > 80 {
				d.note(pos, "%s is set by %s", name, cmp.Or(source.ID.Name, "postBuild.substitute"))
			} else {
				d.note(pos, "%s is set to %q here", name, source.Values[name])
			}
		}
	}
}

var (
	secretKind = regexp.MustCompile(`kind["']?\s*:\s*["']?Secret\b`)
	dataField  = regexp.MustCompile(`(?m)(^|[\s{,/"'])(stringData|data)["']?\s*[:/]`)
)

// nearSecret reports whether a line is in a document that may hold a Secret's
// value. It goes by the text, since the document may not parse.
func nearSecret(file string, lines []string, line int) bool {
	isBreak := func(text string) bool { return strings.HasPrefix(text, "---") }
	from, to := line-1, line
	for from > 0 && !isBreak(lines[from]) {
		from--
	}
	for to < len(lines) && !isBreak(lines[to]) {
		to++
	}
	document := strings.Join(lines[from:to], "\n")
	return secretKind.MatchString(document) && dataField.MatchString(document) || strings.HasSuffix(file, ".env") ||
		strings.Contains(document, "secretGenerator") && strings.Contains(document, "literals")
}

var silence = regexp.MustCompile(`#\s*preflux:\s*ignore\s+([\w, -]+)`)

func (c *checker) silenced(f diag.Finding) bool {
	above := c.tracer.Line(diag.Pos{File: f.File, Line: f.Line - 1})
	if !strings.HasPrefix(strings.TrimSpace(above), "#") {
		above = ""
	}
	for _, match := range silence.FindAllStringSubmatch(above+"\n"+c.tracer.Line(f.Pos), -1) {
		if slices.Contains(strings.FieldsFunc(match[1], func(r rune) bool { return r == ',' || r == ' ' }), f.Rule) {
			return true
		}
	}
	return c.Silenced != nil && c.Silenced(f)
}

// fieldOf returns a field of one of a unit's objects, as a remark names them.
func (c *checker) fieldOf(u *engine.Unit, remark engine.Remark, needle string) trace.Spot {
	o := u.Object(remark.Object)
	if o == nil {
		return c.tracer.Unit(u, trace.At("spec", "path"))
	}
	return c.tracer.Field(u, o, trace.Query{Path: remark.Path, Needle: needle})
}
