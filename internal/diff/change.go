package diff

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// change describes a pair, unless stripping leaves no difference and nothing of note happens to it.
func (c *comparer) change(p pair) (_ result.Change, differs bool, err error) {
	before, errOld := c.stripped(p.old)
	after, errNew := c.stripped(p.new)
	effect, isSame := c.effectOf(p), reflect.DeepEqual(before, after)
	if err := errors.Join(errOld, errNew); err != nil || isSame && !effect.isOfNote() {
		return result.Change{}, false, err
	}

	latest, where := p.latest(), c.head
	shownBefore, shownAfter := p.old.shadow().Hide(before), p.new.shadow().Hide(after)
	change := result.Change{
		Cluster: c.cluster, Unit: latest.unit.ID.String(), Target: latest.unit.Target,
		Effect: effect.Effect, Reason: effect.Reason, Restarts: effect.Restarts, ReadBy: effect.ReadBy,
	}
	switch {
	case before == nil:
		change.Status = result.Added
	case after == nil:
		change.Status, where = result.Removed, c.base
	default:
		hideAlike(before, after, shownBefore.Fields, shownAfter.Fields)
		markHidden(compareFields(before, after), shownBefore, shownAfter)
		change.Status = result.Changed
		if isSame {
			change.Status = result.Unchanged
			change.Reason = cmp.Or(change.Reason, "only what the diff strips changes; --no-strip shows it")
		}
		for _, shown := range compareFields(shownBefore.Fields, shownAfter.Fields) {
			change.Fields = append(change.Fields, shown.Field)
		}
	}
	identity := latest.shadow().Hide(latest.Header())
	change.APIVersion = object.String(identity.Fields, "apiVersion")
	change.Kind = identity.ID().Kind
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

func (c *comparer) effectOf(p pair) Effect {
	if effect, found := c.Effects[p.key()]; found {
		return effect
	}
	effect := Effect{Effect: result.NoEffect}
	if c.Otherwise != nil {
		effect.Reason = c.Otherwise(p.key().Unit)
	}
	return effect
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
					delete(entries, key)
					if len(entries) == 0 {
						delete(metadata, section)
					}
				}
			}
		}
	})
	for _, pattern := range c.StripFields {
		for _, at := range object.Match(fields, pattern) {
			if len(at) > 0 {
				delete(object.Map(fields, at[:len(at)-1]...), at[len(at)-1])
			}
		}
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
				visit(metadata)
				if len(metadata) == 0 {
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
	return unit.ID.Kind == flux.HelmRelease && (key == "chart" || key == "app.kubernetes.io/version")
}

func isChecksum(key string) bool {
	return strings.HasPrefix(key, "checksum/") || strings.HasPrefix(key, "checksum-") ||
		strings.HasSuffix(key, "checksum")
}
