package diff

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// change describes a pair, unless stripping leaves no difference.
func (c *comparer) change(p pair) (_ Change, differs bool, err error) {
	before, errOld := c.stripped(p.old)
	after, errNew := c.stripped(p.new)
	if err := errors.Join(errOld, errNew); err != nil || reflect.DeepEqual(before, after) {
		return Change{}, false, err
	}

	latest, where := p.latest(), c.head
	shownBefore, shownAfter := p.old.shadow().Hide(before), p.new.shadow().Hide(after)
	change := Change{Cluster: c.cluster, Unit: latest.unit.ID.String(), Target: latest.unit.Target}
	switch {
	case before == nil:
		change.Status = Added
	case after == nil:
		change.Status, where = Removed, c.base
	default:
		hideAlike(before, after, shownBefore.Fields, shownAfter.Fields)
		markHidden(compareFields(before, after), shownBefore, shownAfter)
		change.Status, change.Fields = Changed, compareFields(shownBefore.Fields, shownAfter.Fields)
	}
	identity := latest.shadow().Hide(latest.Header())
	change.APIVersion, change.Kind = object.String(identity.Fields, "apiVersion"), identity.ID().Kind
	change.Namespace, change.Name = identity.ID().Namespace, identity.ID().Name
	if p.moved() {
		change.MovedFrom = p.old.unit.ID.String()
	}
	for _, parent := range slices.Backward(where.lineage(latest.unit.ID)[1:]) {
		change.Parents = append(change.Parents, parent.ID.String())
	}
	if before != nil {
		change.Old, errOld = object.New(shownBefore.Fields)
	}
	if after != nil {
		change.New, errNew = object.New(shownAfter.Fields)
	}
	return change, true, errors.Join(errOld, errNew)
}

func (c *comparer) stripped(o owned) (map[string]any, error) {
	if o.Object == nil {
		return nil, nil
	}
	fields := o.Fields()
	eachMetadata(fields, func(metadata map[string]any) {
		for _, section := range []string{"labels", "annotations"} {
			entries := object.Map(metadata, section)
			for key := range entries {
				if c.isNoise(o.unit, section, key) {
					if delete(entries, key); len(entries) == 0 {
						delete(metadata, section)
					}
				}
			}
		}
	})
	for _, path := range c.StripFields {
		stripField(fields, strings.TrimPrefix(strings.NewReplacer(`["`, ".", `"]`, "", "[", ".", "]", "").Replace(path), "."))
	}
	return fields, o.Err()
}

// eachMetadata visits an object's metadata and that of the templates in it. It
// drops one that the visit empties, so that stripping leaves no trace.
func eachMetadata(value any, visit func(metadata map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if metadata := object.Map(field); key == "metadata" && len(metadata) > 0 {
				if visit(metadata); len(metadata) == 0 {
					delete(value, key)
				}
			} else {
				eachMetadata(field, visit)
			}
		}
	case []any:
		for _, item := range value {
			eachMetadata(item, visit)
		}
	}
}

func (c *comparer) isNoise(unit *Unit, section, key string) bool {
	switch {
	case slices.ContainsFunc(c.StripAttrs, func(attr string) bool {
		prefix, starred := strings.CutSuffix(attr, "*")
		return key == attr || (starred || strings.HasSuffix(attr, "/")) && strings.HasPrefix(key, prefix)
	}):
		return true
	case c.NoStrip:
		return false
	case section == "annotations" && isChecksum(key), key == "helm.sh/chart":
		return true
	}
	// Outside a chart, somebody changed these on purpose.
	return unit.ID.Kind == helmRelease && (key == "chart" || key == "app.kubernetes.io/version")
}

func isChecksum(key string) bool {
	return strings.HasPrefix(key, "checksum/") || strings.HasPrefix(key, "checksum-") || strings.HasSuffix(key, "checksum")
}

// stripField deletes what a dotted path leads to. A key may hold dots itself, a
// star is any key, and a list without an index stands for each of its items.
func stripField(value any, path string) {
	step, rest, _ := strings.Cut(path, ".")
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if key == path || path == "*" {
				delete(value, key)
			} else if inner, inside := strings.CutPrefix(path, key+"."); inside {
				stripField(field, inner)
			} else if step == "*" {
				stripField(field, rest)
			}
		}
	case []any:
		if item, indexed := object.Get(value, step); indexed {
			stripField(item, rest)
			return
		}
		for _, item := range value {
			stripField(item, strings.TrimPrefix(path, "*."))
		}
	}
}
