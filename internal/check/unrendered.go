package check

import (
	"cmp"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/helm"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// obstacle begins the finding for a unit that an obstacle of the given kind stops.
// It returns nil for any other unit.
func (p *Pass) obstacle(u *engine.Unit, kind engine.ObstacleKind, hint string) *draft {
	o := u.Result.Obstacle
	if o == nil || o.Kind != kind {
		return nil
	}
	d := failure(p.tracer.Object(o.Of, trace.Query{Path: o.Field, Line: o.Line}), "%s", o.Message)
	switch {
	case kind == engine.BadRender:
		d.Message = u.ID.String() + ": " + o.Message
	case o.Of != u.ID:
		d.Message = o.Of.String() + ": " + o.Message
	}
	return d.hint("%s", cmp.Or(o.Hint, hint))
}

func isAboutValuesFrom(o *engine.Obstacle) bool {
	return o.Field.HasPrefix(object.Path{"spec", "valuesFrom"})
}

// buildFailure begins the finding for a build that fails, or returns nil. fetching
// says that a remote base or file is at fault.
func (p *Pass) buildFailure(u *engine.Unit) (d *draft, fetching bool) {
	if u.Result.Build.Failure == "" {
		return nil, false
	}
	found := p.diagnoses.Get(u, func() trace.Diagnosis { return p.tracer.Diagnose(u) })
	d = failure(found.Spot, "%s", found.Message).hint("%s", found.Hint)
	d.Read = append(slices.Clip(found.Secrets), p.SecretsInFailure(u))
	if found.Other.File != "" {
		d.note(found.Other.Pos, "the other one is here")
	}
	// A build that fails on a name which is a placeholder may find the real one.
	if named := u.Manifest.Placeholders.Within(found.Message); len(named) > 0 && !found.Unparsed && !p.RenderOnly {
		d.asAssumption().hint("%s", supplyHint(engine.Unknown{Placeholders: named}))
	}
	return d, found.Fetching
}

// chartFailure returns why a chart fails, or nil. If there is evidence that other
// contents for its unknown values get it past every failure, it returns that too.
func (p *Pass) chartFailure(u *engine.Unit) (*helm.Error, *engine.Excuse) {
	if u.Result.Release.Failure == nil {
		return nil, nil
	}
	excuse := p.excuses.Get(u, u.Excuse)
	if excuse != nil && excuse.Remaining != nil {
		return excuse.Remaining, nil
	}
	return u.Result.Release.Failure, excuse
}

// templateText returns a failure's message, if a template can have worded it.
func templateText(e *helm.Error) string {
	if e.Stage == helm.Load || e.Stage == helm.Schema {
		return ""
	}
	return e.Message
}

// valueAtFault returns a value that the failure is about: one that is known, if
// there is one.
func valueAtFault(u *engine.Unit, e *helm.Error) (at object.Path) {
	placeholders := u.Result.Values.Placeholders.With(u.Manifest.Placeholders...)
	for _, at = range e.Values {
		value, isSet := object.Get(u.Result.Values.Merged, at...)
		_, isMap := value.(map[string]any)
		mayBeGiven := len(u.Result.Values.Unknown) > 0 && (!isSet || isMap)
		if !mayBeGiven && !placeholders.In(object.String(value)) {
			break
		}
	}
	return at
}

// retypedValue finds the substitution that changed the type of a value which the
// chart's schema then refuses.
func retypedValue(u *engine.Unit, e *helm.Error) (engine.Remark, bool) {
	at := valueAtFault(u, e)
	if u.Parent == nil || at == nil || e.Stage != helm.Schema {
		return engine.Remark{}, false
	}
	field := object.Path{"spec", "values"}.Child(at...)
	for _, remark := range u.Parent.Result.Build.Remarks {
		if remark.Object == u.ID && is(remark, postbuild.Retyped) && slices.Equal(remark.Path, field) {
			return remark, true
		}
	}
	return engine.Remark{}, false
}

// Cause says in a line why a unit that failed was not rendered.
func Cause(cluster *engine.Cluster, u *engine.Unit) Finding {
	f := Finding{Of: u}
	switch {
	case u.Result.Obstacle != nil && u.ID.Kind == flux.ResourceSet:
		f.Message, f.Template = u.Result.Obstacle.Message, u.Result.Obstacle.Message
	case u.Result.Obstacle != nil:
		f.Message = u.Result.Obstacle.Message
	case u.Result.Release.Failure != nil:
		f.Message = u.Result.Release.Failure.Message
		f.Template = templateText(u.Result.Release.Failure)
	default:
		found := trace.New(cluster).Diagnose(u)
		f.Message = found.Message
		f.Read = append(found.Secrets, cluster.SecretsInFailure(u))
	}
	return f
}
