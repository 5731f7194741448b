package workspace

import (
	"cmp"
	"crypto/sha256"
	"path"
	"reflect"
	"slices"
	"strconv"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// An exit is where all that is said of a cluster leaves the library. Secrets are
// hidden here, and nothing before it needs to take care of them.
//
// A field of an object is taken from the object's view. A message is scrubbed of
// what the views of the objects that it is about have hidden.
type exit struct {
	cluster *engine.Cluster
	tracer  *trace.Tracer

	// hiddenIDs has the objects with a secret in their name, and names hides those
	// secrets, and the names of variables that come from secrets, wherever they are quoted.
	hiddenIDs map[string]object.ID
	names     secrecy.Scrubber

	views     memo.Map[engine.Placed, view]
	units     memo.Map[*engine.Unit, unitScrubbers]
	referring memo.Map[*engine.Unit, secrecy.Scrubber]
	sensitive memo.Map[readFile, func(line int) bool] // the lines of each file
}

type readFile struct {
	name    string
	isPatch bool
}

// A readText is a readFile by its content, which many clusters may have.
type readText struct {
	lines   cache.Key
	isPatch bool
}

type view struct {
	*secrecy.View
	scrubber secrecy.Scrubber
}

// unitScrubbers hide the secrets that have reached a unit.
type unitScrubbers struct {
	// definition hides those anywhere in its definition and sources, and inputs all
	// that it was rendered with.
	definition, inputs secrecy.Scrubber
}

// newExit returns the exit of a converged cluster, which may be nil.
func newExit(cluster *engine.Cluster) *exit {
	e := &exit{cluster: cluster, tracer: trace.New(cluster), hiddenIDs: map[string]object.ID{}}
	var secrets []string
	for _, u := range unitsOf(cluster) {
		secrets = append(secrets, cluster.SecretExpressions(u)...)
		for _, id := range cluster.Reached(u) {
			o := u.Result.Object(id)
			if o == nil { // Flux Operator makes it of a FluxInstance.
				placed, _ := cluster.Get("", id)
				o = placed.Object
			}
			if o == nil {
				continue
			}
			if header := cluster.ShadowOf(u, o).Hide(o.Header()); header.ID() != id {
				e.hiddenIDs[id.String()] = header.ID()
				secrets = append(secrets, header.Secrets...)
			}
		}
	}
	e.names = secrecy.Hiding(secrets...)
	return e
}

// id returns the identity of one of the cluster's objects.
func (e *exit) id(id object.ID) object.ID { return cmp.Or(e.hiddenIDs[id.String()], id) }

// name is id for KIND/NAMESPACE/NAME.
func (e *exit) name(id string) string {
	if hidden, found := e.hiddenIDs[id]; found {
		return hidden.String()
	}
	return id
}

func (e *exit) view(placed engine.Placed) view {
	return e.views.Get(placed, func() view {
		shown := e.cluster.ShadowOf(placed.Owner, placed.Object).Hide(placed.Outline())
		return view{shown, secrecy.Hiding(shown.Secrets...)}
	})
}

// scrubberOf returns that of an object's view. Unless a secret has reached the object, it is the same in
// every cluster.
func (e *exit) scrubberOf(placed engine.Placed) secrecy.Scrubber {
	own := func() secrecy.Scrubber { return e.view(placed).scrubber }
	if e.cluster.ShadowOf(placed.Owner, placed.Object) != nil {
		return own()
	}
	return engine.Share(e.cluster.Run, scrubberKey(placed.Digest()), own)
}

type scrubberKey [sha256.Size]byte

func definitionOf(u *engine.Unit) engine.Placed {
	return engine.Placed{Object: u.Manifest, Owner: u.Parent}
}

func (e *exit) scrubbers(u *engine.Unit) unitScrubbers {
	return e.units.Get(u, func() (s unitScrubbers) {
		references := e.references(u)
		s.definition = e.names.And(e.scrubberOf(definitionOf(u)))
		public := []string{u.ID.String()}
		for _, need := range u.Result.Needs {
			public = append(public, need.ID.String())
			if placed, found := e.cluster.Get("", need.By); found && need.ID.Group != "" {
				s.definition = s.definition.And(e.scrubberOf(placed))
			}
		}
		public = slices.DeleteFunc(public, func(id string) bool {
			return e.name(id) != id || references.Text(id) != id
		})
		if u.Result.Release.Chart != nil {
			chart, _ := e.cluster.ShownChart(u)
			public = append(public, "chart "+chart+" ")
		}
		s.definition = s.definition.And(secrecy.Keeping(public...))
		s.inputs = s.definition.And(secrecy.Hiding(e.cluster.SecretInputs(u)...))
		return s
	})
}

// references returns what hides the secrets in the names that a unit refers to.
func (e *exit) references(u *engine.Unit) secrecy.Scrubber {
	return e.referring.Get(u, func() secrecy.Scrubber { return e.hideReferences(u) })
}

func (e *exit) hideReferences(u *engine.Unit) secrecy.Scrubber {
	shadow := e.cluster.ShadowOf(u.Parent, u.Manifest)
	if shadow == nil {
		return secrecy.Scrubber{}
	}
	fields := u.Manifest.Fields()
	for _, payload := range []string{"values", "patches", "postRenderers", "inputs", "resources", "resourcesTemplate"} {
		delete(object.Map(fields, "spec"), payload)
	}
	delete(object.Map(fields, "spec", "postBuild"), "substitute")
	return secrecy.Hiding(shadow.Hide(fields).Secrets...)
}

// reference returns a name that a unit's definition gives.
func (e *exit) reference(u *engine.Unit, name string) string {
	return e.references(u).Text(e.name(name))
}

// scrubber returns what hides the secrets that a finding may quote.
func (e *exit) scrubber(f check.Finding) secrecy.Scrubber {
	unit, about := e.scrubbers(f.Of), f.Spot.Of
	scrubber := unit.inputs
	// All that has reached one of the unit's own objects is known from its view.
	if about.Owner == f.Of && about.Object != f.Of.Manifest {
		scrubber = unit.definition
	}
	scrubber = scrubber.And(secrecy.HidingParts(f.Read...), secrecy.Keeping(f.File))
	if f.Template != "" {
		shown := e.cluster.ShownFailure(f.Of, f.Template)
		scrubber = scrubber.And(secrecy.Replacing(f.Template, shown))
	}
	if about.Object == nil {
		return scrubber
	}

	view := e.view(about)
	if len(view.Secrets) > 0 {
		scrubber = scrubber.And(secrecy.Replacing(f.Computed, f.Uncomputed))
	}
	field, value := view.Follow(f.Spot.Field)
	public := []string{view.ID().String(), field.String()}
	if real, _ := object.Get(e.tracer.Outline(about.Object), f.Spot.Field...); !reflect.DeepEqual(real, value) {
		scrubber = scrubber.And(secrecy.Replacing(f.OfField, "the API server refuses that"))
	}
	if text, isText := value.(string); isText {
		public = append(public, strconv.Quote(text))
	}
	return scrubber.And(view.scrubber, secrecy.Keeping(public...))
}

func (e *exit) finding(f check.Finding) result.Finding {
	shown, scrubber := f.Finding, e.scrubber(f)
	shown.Message, shown.Hint = scrubber.Text(f.Message), scrubber.Text(f.Hint)
	shown.Unit, shown.Snippet = e.name(f.Unit), e.snippet(f)
	shown.Cause = scrubber.Text(f.Cause)
	if about := f.Spot.Of; about.Object != nil {
		view := e.view(about)
		field, _ := view.Follow(f.Spot.Field)
		shown.Object, shown.Field = view.ID().String(), field.String()
		// A view leads to no field that is absent, nor into a CRD's schemas.
		if about.IsCRD() || len(view.Secrets) == 0 {
			shown.Field = scrubber.Text(f.Field)
		}
	}
	shown.Notes, shown.Blocks = nil, nil
	for _, note := range f.Notes {
		shown.Notes = append(shown.Notes, result.Note{Pos: note.Pos, Message: scrubber.Text(note.Message)})
	}
	for _, blocked := range f.Blocks {
		shown.Blocks = append(shown.Blocks, e.name(blocked))
	}
	return shown
}

// snippet returns a finding's line, unless that may hold a Secret's value.
func (e *exit) snippet(f check.Finding) string {
	const longest = 400
	line := e.tracer.Line(f.Pos)
	if line == "" || len(line) > longest || f.Spot.Secret || path.Ext(f.File) == ".env" {
		return ""
	}
	// A file is hashed once for each cluster, and searched once for all the clusters that have its text.
	sensitive := e.sensitive.Get(readFile{f.File, f.Spot.InPatch}, func() func(int) bool {
		lines := e.tracer.Lines(f.File)
		return engine.Share(e.cluster.Run, readText{cache.KeyOf(lines...), f.Spot.InPatch}, func() func(int) bool {
			if f.Spot.InPatch {
				return secrecy.SensitiveInPatch(lines)
			}
			return secrecy.Sensitive(lines)
		})
	})
	if sensitive(f.Line - 1) {
		return ""
	}
	return secrecy.HideLogins(line)
}

func (e *exit) assumption(a check.Assumption) result.Assumption {
	shown := result.Assumption{Kind: a.Kind, Cluster: a.Cluster, Unit: e.name(a.Unit), Reported: a.Reported}
	scrubber := e.names.And(e.references(a.Of))
	if a.Rule != "" { // It is worded as the finding that tells of it.
		scrubber = e.scrubber(a.Finding)
	}
	shown.What, shown.Hint = scrubber.Text(a.Message), scrubber.Text(a.Hint)
	return shown
}

func (e *exit) explanation(u *engine.Unit, o *object.Object, at object.Path) result.Explanation {
	shown, view := e.tracer.Explain(u, o, at), e.view(engine.Placed{Object: o, Owner: u})
	shown.APIVersion, shown.Kind = object.String(view.Fields, "apiVersion"), view.ID().Kind
	shown.Namespace, shown.Name = view.ID().Namespace, view.ID().Name
	if field, _ := view.Follow(at); !o.IsCRD() {
		shown.Field = field.String()
	}
	for i, link := range shown.Chain {
		shown.Chain[i].Unit = e.name(link.Unit)
	}
	for i, step := range shown.Steps {
		scrubber := e.names.And(e.references(u))
		if step.Kind == "value" { // The value's name may be a key in a Secret.
			scrubber = e.scrubbers(u).inputs
		}
		shown.Steps[i].Message = scrubber.Text(step.Message)
	}
	return shown
}
