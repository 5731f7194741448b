package check

import (
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/ready"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Finding is a problem, with what a command can do about it.
type Finding struct {
	result.Finding
	Of   *engine.Unit
	Spot trace.Spot
	Quotes
	// Unreachable says that it is Preflux that could not do its job.
	Unreachable bool
	// Missing is an object that the user may declare to be in the cluster.
	Missing object.ID
	// API is one that the user may declare the cluster to serve.
	API    string
	Remedy *Remedy

	// stops is the first stage that an error keeps the unit from.
	stops ready.Stage
	// isInvalid says that the API server answers Invalid, which force takes as a reason to delete.
	isInvalid bool
	// isServersAnswer says that validation or admission has this against one of the unit's objects.
	isServersAnswer bool
	// isRaised says that it is an error only by the user's rules.
	isRaised bool
	// refusesValues says that it tells of the values that a chart's schema refuses, and
	// isOfRefusedValue that it is about a field which is made from one of those.
	refusesValues, isOfRefusedValue bool
}

// Quotes are the parts of a message that others have worded.
type Quotes struct {
	// Template is what one of the unit's templates failed with.
	Template string
	// Computed is what a CEL expression made of the object. Uncomputed can be said
	// in its place.
	Computed, Uncomputed string
	// OfField is a part that may quote some of the value of the finding's field.
	OfField string
	// Read are the secrets that kustomize or Helm has read, and may quote any part of.
	Read []string
}

// A Remedy is a mechanical edit at the finding's position.
type Remedy struct {
	Kind RemedyKind
	// Text is the value or expression as it is written.
	Text string
	// With is what takes its place, for MigrateAPI and RenameField.
	With string
	// For AddVarReference: the kustomization that declares the var, and the field.
	File, ObjectKind string
	Field            object.Path
}

// A RemedyKind says what a [Remedy] does.
type RemedyKind uint8

// The kinds of remedy.
const (
	Quote RemedyKind = iota
	Escape
	AddVarReference
	MigrateAPI
	RenameField
)

// renaming returns the remedy for a field that is a slip for another, if it is written
// in the repository.
func renaming(u *engine.Unit, spot trace.Spot, meant string) *Remedy {
	if meant == "" || u.Kustomization == nil || spot.Remote != "" || len(spot.Field) == 0 {
		return nil
	}
	return &Remedy{Kind: RenameField, Text: spot.Field[len(spot.Field)-1], With: meant}
}

// IsAbout reports whether a finding is about one field of an object. Its position
// does not say, since an anchor or a replacement leads many fields to one line.
func (f *Finding) IsAbout(id object.ID, field object.Path) bool {
	return f.Spot.Of.Object != nil && f.Spot.Of.ID() == id && slices.Equal(f.Spot.Field, field)
}

// A draft is a finding that a rule is putting together.
type draft struct {
	Finding
	// assumption is what the finding takes on trust, if its message does not say that.
	assumption Assumption
}

// finding begins a finding that has its rule's usual severity.
func finding(spot trace.Spot, format string, args ...any) *draft {
	d := &draft{Finding: Finding{stops: ready.Begun}}
	d.Spot, d.Pos = spot, spot.Pos
	d.Message = fmt.Sprintf(format, args...)
	return d
}

// failure begins an error, whatever the rule's usual severity.
func failure(spot trace.Spot, format string, args ...any) *draft {
	d := finding(spot, format, args...)
	d.Severity = result.Error
	return d
}

// warning begins a warning, whatever the rule's usual severity.
func warning(spot trace.Spot, format string, args ...any) *draft {
	d := finding(spot, format, args...)
	d.Severity = result.Warning
	return d
}

func (d *draft) hint(format string, args ...any) *draft {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

func (d *draft) note(pos result.Pos, format string, args ...any) *draft {
	if note := (result.Note{Pos: pos, Message: fmt.Sprintf(format, args...)}); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
	return d
}

// asAssumption turns an error that rests on something unknown into a warning.
func (d *draft) asAssumption() *draft {
	d.Rule, d.Severity = assumedName, result.Warning
	return d
}

// asAssumptionOf is like asAssumption, for an assumption that other findings may share.
func (d *draft) asAssumptionOf(a Assumption) *draft {
	d.assumption = a
	return d.asAssumption()
}
