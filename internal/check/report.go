package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/result"
	"github.com/preflux/preflux/internal/trace"
)

// A draft is a finding that a rule is putting together.
type draft struct {
	Finding
	// assumption is what the finding takes on trust, if its message does not say that.
	assumption Assumption
	// stops is the first stage that an error keeps the unit from.
	stops stage
}

func failure(rule string, spot trace.Spot, format string, args ...any) *draft {
	d := warning(rule, spot, format, args...)
	d.Severity = diag.Error
	return d
}

func warning(rule string, spot trace.Spot, format string, args ...any) *draft {
	d := &draft{Finding: Finding{Spot: spot}, stops: begun}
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

// assumeThat is like assume, for an assumption that other findings may share.
func (d *draft) assumeThat(a Assumption) *draft {
	d.assumption = a
	return d.assume()
}

// report completes and keeps a finding, unless it is silenced. It returns
// whether an error stands.
func (c *checker) report(u *engine.Unit, d *draft) bool {
	if c.RenderOnly && d.Severity != diag.Error {
		return false
	}
	c.complete(u, d)
	// Silence cannot make a partial render pass for a whole one.
	silenced := !c.RenderOnly && !d.Unreachable && c.silenced(d.Finding.Finding)
	if d.Rule == diag.RuleAssumed && d.Severity == diag.Warning {
		a := d.assumption
		if a.Kind == "" {
			a = Assumption{Kind: result.AssumedOther, Finding: d.Finding}
		}
		a.Reported = true
		c.assume(u, a)
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if silenced {
		c.verdict.Silenced[u]++
		return false
	}
	c.verdict.Findings = append(c.verdict.Findings, d.Finding)
	if earlier, found := c.stops[u]; d.Severity == diag.Error && (!found || d.stops < earlier) {
		c.stops[u] = d.stops
	}
	return d.Severity == diag.Error
}

func (c *checker) complete(u *engine.Unit, d *draft) {
	if via := d.Spot.Via; via != nil && via.Variables != nil {
		c.noteVariables(d, via)
	}
	if d.Spot.Remote != "" {
		d.note(diag.Pos{}, "it is at %s, in a source outside this repository", d.Spot.Remote)
	}
	if d.File == "" {
		d.Pos = c.tracer.Unit(u, trace.At()).Pos
	}
	d.Of, d.Cluster, d.Unit, d.Fixable = u, c.Name, u.ID.String(), d.Remedy != nil
}

// Place completes a finding that was made elsewhere. It returns false if the
// finding is silenced.
func Place(cluster *engine.Cluster, tracer *trace.Tracer, options Options, u *engine.Unit, spot trace.Spot, f diag.Finding) (Finding, bool) {
	c := &checker{Options: options, Cluster: cluster, tracer: tracer}
	d := &draft{Finding: Finding{Finding: f, Spot: spot}}
	d.Pos = spot.Pos
	c.complete(u, d)
	return d.Finding, !c.silenced(d.Finding.Finding)
}

// noteVariables says where the variables in a finding's field are set.
func (c *checker) noteVariables(d *draft, via *engine.Unit) {
	expressions := postbuild.Expressions(d.Spot.Text)
	if strings.Contains(d.Spot.Text, "\n") {
		expressions = postbuild.Expressions(c.tracer.Line(d.Pos))
	}
	for _, e := range expressions {
		for _, name := range e.Names() {
			source, found := via.Variables.Find(name)
			if !found || e.Escaped {
				continue
			}
			pos := c.tracer.Variable(via, source, name).Pos
			value, isPublic := c.ShownVariable(via, source, name)
			if source.IsSecret() || !isPublic || len(value) > 80 {
				d.note(pos, "%s is set by %s", name, cmp.Or(source.ID.Name, "postBuild.substitute"))
			} else {
				d.note(pos, "%s is set to %q here", name, value)
			}
		}
	}
}

// remarksAt returns a unit's remarks on one field of an object.
func (c *checker) remarksAt(u *engine.Unit, id object.ID, field object.Path) []engine.Remark {
	return c.remarks.Get(u, func() map[site][]engine.Remark {
		index := map[site][]engine.Remark{}
		for _, remark := range u.Remarks {
			at := site{remark.Object, remark.Path.String()}
			index[at] = append(index[at], remark)
		}
		return index
	})[site{id, field.String()}]
}

// fieldOf returns a field of one of a unit's objects, as a remark names them.
func (c *checker) fieldOf(u *engine.Unit, remark engine.Remark, needle string) trace.Spot {
	o := u.Object(remark.Object)
	if o == nil {
		return c.tracer.Unit(u, trace.At("spec", "path"))
	}
	return c.tracer.Field(u, o, trace.Query{Path: remark.Path, Needle: needle})
}
