package diff

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/mask"
	"github.com/preflux/preflux/internal/object"
)

// change describes a pair, unless stripping leaves no difference.
func (c *comparer) change(p pair) (_ Change, differs bool, err error) {
	before, errOld := c.stripped(p.old)
	after, errNew := c.stripped(p.new)
	if err := errors.Join(errOld, errNew); err != nil || reflect.DeepEqual(before, after) {
		return Change{}, false, err
	}

	m, latest, where := c.masker(p), p.latest(), c.head
	change := Change{
		Cluster: c.cluster, Unit: unitName(m, latest.unit.ID), Target: m.Text(latest.unit.Target),
		APIVersion: latest.APIVersion, Kind: latest.Kind, Namespace: m.Text(latest.Namespace), Name: m.Text(latest.Name),
	}
	shownBefore, shownAfter := shown(m, p.old, before), shown(m, p.new, after)
	switch {
	case before == nil:
		change.Status = Added
	case after == nil:
		change.Status, where = Removed, c.base
	default:
		markHidden(m, compareFields(before, after), shownBefore, shownAfter)
		change.Status, change.Fields = Changed, compareFields(shownBefore, shownAfter)
	}
	if p.moved() {
		change.MovedFrom = unitName(m, p.old.unit.ID)
	}
	for _, parent := range slices.Backward(where.lineage(latest.unit.ID)[1:]) {
		change.Parents = append(change.Parents, unitName(m, parent.ID))
	}
	if before != nil {
		change.Old, errOld = object.New(shownBefore)
	}
	if after != nil {
		change.New, errNew = object.New(shownAfter)
	}
	return change, true, errors.Join(errOld, errNew)
}

func unitName(m *mask.Masker, id object.ID) string {
	id.Namespace, id.Name = m.Text(id.Namespace), m.Text(id.Name)
	return id.String()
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

// shown returns fields as they may be shown.
func shown(m *mask.Masker, o owned, fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	masked := m.Fields(fields)
	masked["apiVersion"], masked["kind"] = o.APIVersion, o.Kind
	// A checksum of a Secret would confirm a guess at its value.
	eachMetadata(masked, func(metadata map[string]any) {
		annotations := object.Map(metadata, "annotations")
		for key := range annotations {
			if isChecksum(key) && (m != nil || slices.ContainsFunc(o.unit.Objects, func(o *object.Object) bool { return o.Kind == "Secret" })) {
				annotations[key] = mask.Hidden
			}
		}
	})
	return masked
}

// markHidden tells the two sides apart where masking made a change invisible.
func markHidden(m *mask.Masker, changes []Field, before, after map[string]any) {
	for _, change := range changes {
		if change.Status != Changed {
			continue
		}
		oldPath, oldValue := follow(m, before, change.oldPath)
		newPath, newValue := follow(m, after, change.newPath)
		if text, isText := oldValue.(string); isText && text == object.String(newValue) {
			object.Set(before, oldPath, text+strings.TrimPrefix(mask.Before, mask.Hidden))
			object.Set(after, newPath, text+strings.TrimPrefix(mask.After, mask.Hidden))
		}
	}
}

// follow goes along a path as far as it leads in a masked object.
func follow(m *mask.Masker, value any, path object.Path) (followed object.Path, _ any) {
	for _, step := range path {
		if _, isMap := value.(map[string]any); isMap {
			step = m.Text(step)
		}
		next, found := object.Get(value, step)
		if !found {
			break
		}
		followed, value = append(followed, step), next
	}
	return followed, value
}
