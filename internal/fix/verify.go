package fix

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/entry"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// A Judged is a cluster in which every unit is rendered, with its findings.
type Judged struct {
	*engine.Cluster
	Findings []check.Finding
}

// Harmless reports whether the remedies of some findings, which edited the given
// files, change nothing in a cluster but the fields that they are meant for.
//
// A unit that reads an edited file may differ only in the fields that a finding
// names. A unit that is defined by such a field, or reads one, may differ only in
// having the corrected text where it had the wrong one.
func Harmless(before, after Judged, remedied []check.Finding, edited []string) bool {
	v := &verifier{
		edited: edited, changed: map[object.ID]bool{}, refused: map[object.ID]bool{}, carriers: map[object.ID]bool{},
	}
	for _, f := range before.Findings {
		if slices.ContainsFunc(remedied, func(r check.Finding) bool { return sameRemedy(r, f) }) {
			v.meant = append(v.meant, f)
			for _, u := range append(f.Of.Ancestors(), f.Of) {
				v.carriers[u.ID] = true
			}
		}
	}
	for _, u := range before.Units {
		v.note(u, after.Unit(u.ID))
	}
	v.correction = newCorrection(v.meant, v.retyped)
	errorsBefore := unfixableErrors(before.Findings)
	errorsAfter := unfixableErrors(after.Findings)
	for _, u := range before.Units {
		if v.neverApplied(u) {
			continue
		}
		// One error may hide the next, but not on the line that was edited.
		hidden := slices.ContainsFunc(v.meant, func(f check.Finding) bool {
			return f.Of == u && f.Severity == result.Error
		})
		gainsErrors := !hidden && errorsAfter[u.ID] > errorsBefore[u.ID]
		if gainsErrors || !v.keeps(u, after.Unit(u.ID)) {
			return false
		}
	}
	return !slices.ContainsFunc(after.Findings, func(f check.Finding) bool {
		return refusesMigrated(f, remedied) || isUnfixable(f) && errorsBefore[f.Of.ID] == 0 &&
			slices.ContainsFunc(remedied, func(r check.Finding) bool { return SameLine(r, f) })
	})
}

// refusesMigrated reports whether a finding shows that an object's new API version is no
// mechanical successor of its old one.
func refusesMigrated(f check.Finding, remedied []check.Finding) bool {
	return f.Rule == "schema" && slices.ContainsFunc(remedied, func(r check.Finding) bool {
		about := f.Spot.Of.Object
		return r.Remedy.Kind == check.MigrateAPI && about != nil && about.APIVersion == r.Remedy.With &&
			about.Kind == r.Remedy.ObjectKind && about.Name == r.Spot.Of.Name
	})
}

// SameLine reports whether two findings are on one line.
func SameLine(a, b check.Finding) bool { return a.File == b.File && a.Line == b.Line }

// sameRemedy reports whether the edit for one finding is the edit for the other.
func sameRemedy(a, b check.Finding) bool {
	switch {
	case b.Remedy == nil || a.Remedy.Kind != b.Remedy.Kind:
		return false
	case a.Remedy.Kind == check.MigrateAPI: // Another overlay's object of that name goes along with the patches.
		return a.Remedy.Text == b.Remedy.Text && a.Remedy.ObjectKind == b.Remedy.ObjectKind
	case a.Remedy.Kind == check.AddVarReference:
		return a.Remedy.ObjectKind == b.Remedy.ObjectKind && slices.Equal(a.Remedy.Field, b.Remedy.Field)
	}
	return SameLine(a, b) && a.Remedy.Text == b.Remedy.Text
}

func isUnfixable(f check.Finding) bool { return f.Severity == result.Error && f.Remedy == nil }

func unfixableErrors(findings []check.Finding) map[object.ID]int {
	counts := map[object.ID]int{}
	for _, f := range findings {
		if isUnfixable(f) {
			counts[f.Of.ID]++
		}
	}
	return counts
}

// Reads returns the files of the repository that a unit's render read.
func Reads(u *engine.Unit) (names []string) {
	if u.Result.Files != nil && u.Result.Files.Own {
		for _, name := range u.Result.Read() {
			names = append(names, path.Join(u.Result.Files.Top, name))
		}
	}
	return names
}

// OriginalsOfBrokenBuild returns the files of the repository that a Kustomization which
// fails may be meant to read, as copies in a generated artifact or an include.
func OriginalsOfBrokenBuild(cluster *engine.Cluster, u *engine.Unit) (originals []string, err error) {
	files := u.Result.Files
	if u.Kustomization == nil || !u.Failed() || files == nil || !files.Derived {
		return nil, nil
	}
	artifact, err := files.Tree()
	if err != nil {
		return nil, err
	}
	reached, err := entry.Reach(artifact, []string{tree.Clean(u.Kustomization.Spec.Path)}, cluster.Run.Limits)
	tracer := trace.New(cluster)
	for name := range reached {
		if original := tracer.InRepository(files, name); original != "" {
			originals = append(originals, original)
		}
	}
	return originals, err
}

type verifier struct {
	edited []string
	meant  []check.Finding // those of this cluster that the edits are a remedy for

	changed    map[object.ID]bool // the objects that differ
	refused    map[object.ID]bool // those of them that Flux could not use before
	carriers   map[object.ID]bool // the units whose definition may hold an edited text
	retyped    []postbuild.Problem
	correction *correction
}

// note finds out which of a unit's objects the edits change.
func (v *verifier) note(before, after *engine.Unit) {
	for i, o := range before.Result.Objects {
		if after == nil || i >= len(after.Result.Objects) || !isSameInAnyVersion(o, after.Result.Objects[i]) {
			v.changed[o.ID()] = true
		}
	}
	for _, f := range v.meant {
		if f.Of == before && f.Remedy.Kind == check.RenameField && f.Severity == result.Error {
			v.refused[f.Spot.Of.ID()] = true
		}
	}
	for _, remark := range before.Result.Build.Remarks {
		if f := v.retyping(remark); f != nil {
			v.retyped = append(v.retyped, remark.Problem)
			v.refused[remark.Object] = v.refused[remark.Object] || f.Severity == result.Error
		}
	}
}

// isSameInAnyVersion reports whether two objects differ in no more than their API version,
// which changes nothing for a unit that is made from them.
func isSameInAnyVersion(a, b *object.Object) bool {
	if a.APIVersion == b.APIVersion {
		return a.SameAs(b)
	}
	return len(compare(nil, a.Fields(), b.Fields())) == 1
}

// retyping returns the finding for a remark on a field that is to be quoted, or nil.
func (v *verifier) retyping(remark engine.Remark) *check.Finding {
	if remark.Kind != engine.Substituted || remark.Problem.Cause != postbuild.Retyped {
		return nil
	}
	return v.findingAbout(remark.Object, remark.Path)
}

func (v *verifier) findingAbout(id object.ID, field object.Path) *check.Finding {
	for i := range v.meant {
		if v.meant[i].IsAbout(id, field) {
			return &v.meant[i]
		}
	}
	return nil
}

// depends reports whether a unit is made from one of some objects, and not from an
// edited file itself.
func (v *verifier) depends(u *engine.Unit, on map[object.ID]bool) bool {
	if v.readsEdit(u) {
		return false
	}
	return on[u.ID] || slices.ContainsFunc(u.Result.Needs, func(need engine.Need) bool { return on[need.ID] })
}

// neverApplied reports whether a unit had no output to keep, because it was made
// from an object that was refused.
func (v *verifier) neverApplied(u *engine.Unit) bool {
	if v.depends(u, v.refused) {
		return true
	}
	hasParent := !u.Root && u.Parent != nil
	return hasParent && v.neverApplied(u.Parent) && !v.readsEdit(u)
}

func (v *verifier) readsEdit(u *engine.Unit) bool {
	return slices.ContainsFunc(Reads(u), func(name string) bool { return slices.Contains(v.edited, name) })
}

func (v *verifier) keeps(before, after *engine.Unit) bool {
	follows := v.depends(before, v.changed)
	switch {
	case after == nil:
		return false
	case before.Result.Obstacle != nil && before.Result.Obstacle.Kind == engine.Unreachable:
		return !follows // Flux renders it, but how is not known.
	case before.Failed():
		return !v.readsEdit(before)
	case after.Failed() || len(before.Result.Objects) != len(after.Result.Objects):
		return false
	}
	renamed := v.renames(before, after)
	for i, o := range before.Result.Objects {
		if o.SameAs(after.Result.Objects[i]) {
			continue
		}
		for _, d := range v.differences(before, o, after.Result.Objects[i]) {
			isConsequence := d.isRename(renamed) || follows && v.correction.explains(o, d)
			if !isConsequence && !v.isMeant(before, o, d) {
				return false
			}
		}
	}
	return true
}

// differences compares two versions of an object. One with a field of the wrong
// type was not normalised, so it is compared as it would have been.
func (v *verifier) differences(u *engine.Unit, before, after *object.Object) []difference {
	old, current := before.Fields(), after.Fields()
	if v.refused[before.ID()] {
		for _, remark := range u.Result.Build.Remarks {
			if remark.Object == before.ID() && v.retyping(remark) != nil {
				object.Set(old, remark.Path, remark.Problem.Meant)
			}
		}
		old, _ = apiserver.Normalize(old)
	}
	return compare(nil, old, current)
}

// renames returns the new name of each generated object whose content was corrected.
func (v *verifier) renames(before, after *engine.Unit) map[string]string {
	names := map[string]string{}
	for i, o := range before.Result.Objects {
		other := after.Result.Objects[i]
		if o.Name == other.Name || engine.Unhashed(o.Name) != engine.Unhashed(other.Name) {
			continue
		}
		isMeant := func(d difference) bool { return v.isMeant(before, o, d) }
		if slices.ContainsFunc(compare(nil, o.Fields(), other.Fields()), isMeant) {
			names[o.Name] = other.Name
		}
	}
	return names
}

func (v *verifier) isMeant(u *engine.Unit, o *object.Object, d difference) bool {
	if v.findingAbout(o.ID(), d.field) != nil {
		return true
	}
	if v.isRenamedField(o, d) {
		return true
	}
	isSecretData := o.Is("", "Secret") && d.field[0] == "data"
	if isSecretData && v.findingAbout(o.ID(), object.Path{"stringData"}.Child(d.field[1:]...)) != nil {
		return true
	}
	if v.carriers[o.ID()] && d.isEscaping() {
		return true
	}
	// Flux dropped all the labels or annotations for the sake of the one.
	return d.before == nil && slices.ContainsFunc(u.Result.Build.Remarks, func(r engine.Remark) bool {
		return r.Kind == engine.DroppedLabels && r.Object == o.ID() && d.field.HasPrefix(r.Path[:2]) &&
			v.findingAbout(r.Object, r.Path) != nil
	})
}

// isRenamedField reports whether a difference is in a misspelt field, or in the one that it becomes.
func (v *verifier) isRenamedField(o *object.Object, d difference) bool {
	return slices.ContainsFunc(v.meant, func(f check.Finding) bool {
		if f.Remedy.Kind != check.RenameField || !f.IsAbout(o.ID(), f.Spot.Field) {
			return false
		}
		parent := f.Spot.Field[:len(f.Spot.Field)-1]
		renamed := parent.Child(f.Remedy.With)
		// A value that the right field has must not be replaced.
		_, isTaken := object.Get(o.Fields(), renamed...)
		return d.field.HasPrefix(f.Spot.Field) || d.field.HasPrefix(renamed) && (!isTaken || isEmpty(d.before))
	})
}

func isEmpty(value any) bool { return value == nil || reflect.ValueOf(value).IsZero() }

// isChecksum reports whether a field is where charts put the hash of their own
// configuration.
func isChecksum(field object.Path) bool {
	n := len(field)
	return n > 1 && field[n-2] == "annotations" && strings.Contains(strings.ToLower(field[n-1]), "checksum")
}
