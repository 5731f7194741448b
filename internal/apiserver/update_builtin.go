package apiserver

import (
	"maps"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/core"

	"github.com/preflux/preflux/object"
)

// update returns the manifests as they are if one of them cannot be read. Validation reports that.
func (b *builtin) update(update Update, old, updated map[string]any) *Outcome {
	unread := &Outcome{Before: old, After: updated}
	stored := store(update, old)
	if stored == nil {
		return unread
	}
	before, err := b.external(stored)
	if err != nil {
		return unread
	}
	if update.Old.APIVersion != update.New.APIVersion {
		// The fields of two versions do not correspond, so the new ones replace all.
		update.Method = Replace
	}
	merged, err := update.merged(before, old, updated)
	if err != nil {
		return unread
	}
	prepared, errs := b.prepareUpdate(stored, merged)
	if prepared == nil {
		return unread
	}
	outcome := &Outcome{Before: before}
	outcome.After, _ = b.external(prepared) // What converts one way converts back.
	if len(errs) == 0 {
		return outcome
	}

	_, ifNew := b.create(updated)
	search := &culpritSearch{builtin: b, stored: stored, before: before, after: outcome.After}
	root := rootOf(update.New)
	for _, err := range errs {
		if !hasLike(ifNew, err) {
			outcome.add(search.refusal(root, old, err))
		}
	}
	return outcome
}

func (o *Outcome) add(refusal Refusal) {
	if !slices.ContainsFunc(o.Problems, func(known Refusal) bool { return slices.Equal(known.Path, refusal.Path) }) {
		o.Problems = append(o.Problems, refusal)
	}
}

func hasLike(errs field.ErrorList, err *field.Error) bool {
	return slices.ContainsFunc(errs, func(other *field.Error) bool {
		return other.Field == err.Field && other.Type == err.Type
	})
}

// store returns the old object as a running cluster holds it, or nil if it cannot be read.
func store(update Update, old map[string]any) runtime.Object {
	kind := builtinOf(kindOf(update.Old))
	if kind == nil {
		return nil
	}
	stored, _ := kind.create(old)
	switch stored := stored.(type) {
	case nil:
		return nil
	case *core.PersistentVolumeClaim:
		if stored.Spec.VolumeName == "" {
			stored.Spec.VolumeName = "pvc-" + storedUID
		}
		if stored.Spec.StorageClassName == nil && update.DefaultClass != "" {
			stored.Spec.StorageClassName = &update.DefaultClass
		}
		stored.Status.Phase, stored.Status.Capacity = core.ClaimBound, stored.Spec.Resources.Requests
	case *apiextensions.CustomResourceDefinition:
		stored.Status.Conditions = []apiextensions.CustomResourceDefinitionCondition{
			{Type: apiextensions.Established, Status: apiextensions.ConditionTrue},
		}
	}
	metadata, _ := meta.Accessor(stored) // create has had it.
	metadata.SetResourceVersion("1")
	return stored
}

// prepareUpdate does what rest.BeforeUpdate does, and keeps the errors apart.
func (b *builtin) prepareUpdate(stored runtime.Object, merged map[string]any) (_ runtime.Object, errs field.ErrorList) {
	defer survive(&errs)
	updated, err := b.internal(merged)
	if err != nil {
		return nil, nil
	}
	stored = stored.DeepCopyObject()
	was, _ := meta.Accessor(stored) // internal has had both.
	is, _ := meta.Accessor(updated)
	is.SetUID(was.GetUID())
	is.SetResourceVersion(was.GetResourceVersion())
	is.SetGeneration(was.GetGeneration())
	is.SetCreationTimestamp(was.GetCreationTimestamp())
	if service, isService := updated.(*core.Service); isService {
		errs = allocate(service, stored.(*core.Service))
	}
	ctx := requestContext(b.kind, is.GetNamespace())
	b.strategy.PrepareForUpdate(ctx, updated, stored)
	return updated, append(errs, rest.ValidateUpdate(ctx, updated, stored, b.strategy)...)
}

// A culpritSearch finds the change that brings an error about. The server often names
// only spec, or a whole template.
type culpritSearch struct {
	*builtin
	stored        runtime.Object
	before, after map[string]any
}

// below returns the deepest field at or below a path whose change alone gives an error.
func (c *culpritSearch) below(at object.Path, err *field.Error) object.Path {
	was, _ := object.Get(c.before, at...)
	is, _ := object.Get(c.after, at...)
	for _, step := range changedSteps(was, is) {
		child := at.Child(step)
		value, _ := object.Get(c.after, child...)
		alone := runtime.DeepCopyJSON(c.before)
		object.Set(alone, child, value)
		if _, errs := c.prepareUpdate(c.stored, alone); hasLike(errs, err) {
			return c.below(child, err)
		}
	}
	return at
}

// changedSteps returns where two maps, or two lists of one length, differ.
func changedSteps(was, is any) []string {
	before, after := &node{value: was}, &node{value: is}
	isMap := object.Map(was) != nil && object.Map(is) != nil
	if !isMap && (object.List(was) == nil || before.length() != after.length()) {
		return nil
	}
	changed := map[string]bool{}
	for _, side := range []*node{before, after} {
		for child := range side.children() {
			if !reflect.DeepEqual(before.get(child.step).value, after.get(child.step).value) {
				changed[child.step] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// immutableDetail matches the many ways in which Kubernetes says that a field is immutable.
var immutableDetail = regexp.MustCompile(`(?i)immutable|(may|can) ?not (be )?change|updates to .* forbidden`)

func (c *culpritSearch) refusal(root *node, old map[string]any, err *field.Error) Refusal {
	named := root.locate(renamedFields.Replace(err.Field))
	if strings.HasPrefix(err.Field, "spec.clusterIPs") {
		named = root.get("spec", "clusterIP")
	}
	at := c.below(named.path(), err)
	// Some details go on with a diff of the two objects.
	detail, _, _ := strings.Cut(err.Detail, "\n")
	refusal := Refusal{Problem: Problem{Path: at}}
	_, wasSent := object.Get(old, at...)
	_, isStored := object.Get(c.before, at...)
	isSent := root.get(at...).value != nil
	switch {
	case strings.HasPrefix(err.Field, "status.storedVersions"):
		refusal.Path = object.Path{"spec", "versions"}
		refusal.Message = "spec.versions must keep " + badText(err) + ", in which objects are stored"
		refusal.Hint = "keep that version with served: false; remove it once the objects are migrated and it is " +
			"gone from status.storedVersions"
	case strings.Contains(detail, "`immutable` is set"):
		refusal.Message = at.String() + " cannot be changed, since the object has immutable: true"
	case immutableDetail.MatchString(detail):
		refusal.Message = at.String() + " cannot be changed"
	case isStored && !wasSent && !isSent:
		refusal.Leftover, refusal.Quoting = true, plainerWords.Replace(detail)
		refusal.Message = "the server keeps its default for " + at.String() + ", which " + refusal.Quoting
	default:
		refusal.Quoting = plainerWords.Replace(detail)
		refusal.Message = at.String() + " cannot be updated: " + refusal.Quoting
	}

	// A manifest may begin to state what the cluster has chosen.
	isAddress := at.String() == "spec.clusterIP" && net.ParseIP(root.get(at...).text()) != nil
	if !wasSent && isSent && (isAddress || at.String() == "spec.volumeName") {
		refusal.Doubt = "the value that the cluster has given " + at.String()
	}
	return refusal
}
