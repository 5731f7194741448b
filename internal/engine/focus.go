package engine

import (
	"bytes"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/object"
)

// Rendering charts is most of the work, so a release that is out of focus is
// put aside, and is rendered after all only if it may provide something that a
// rendered unit looks for.

const crdKind = "CustomResourceDefinition"

// DefinitionOf stands, in [Cluster.Seek], for the CRDs of an API group, or with
// "*" for those of any.
func DefinitionOf(group string) object.ID { return object.ID{Kind: crdKind, Name: "any." + group} }

// Seek has the next call of Converge render the releases that may provide the
// given objects.
func (c *Cluster) Seek(ids ...object.ID) { c.sought = append(c.sought, ids...) }

// SeekAll has the next call of Converge render every release.
func (c *Cluster) SeekAll() { c.want(func(*Unit) demand { return forItself }) }

// A demand says why a unit is rendered, and so how much of it.
type demand uint8

const (
	unwanted   demand = iota
	forCRDs           // another unit may need its CRDs
	forObjects        // or any of its objects
	forItself         // so what it looks for is looked for in earnest
)

func (c *Cluster) demandFor(u *Unit) demand {
	if u.focused {
		return forItself
	}
	return c.wanted[u.ID]
}

// widen wants the releases that may provide what is sought, and reports whether
// there were any.
func (c *Cluster) widen() bool {
	if c.Focus == nil {
		return false
	}
	sought := slices.Clone(c.sought)
	matters, some := map[*Unit]bool{}, slices.ContainsFunc(c.Units, func(u *Unit) bool { return u.focused })
	// Parents come first, so going backwards reaches all that a unit is made from.
	for _, u := range slices.Backward(c.Units) {
		if !matters[u] && c.demandFor(u) < forItself && (some || c.paired || u.Release != nil) {
			continue
		}
		matters[u.Parent] = !c.paired
		sought = append(sought, u.sought...)
		for _, need := range u.Needs {
			if !need.Found() && need.ID.Group == "" {
				sought = append(sought, need.ID)
			}
		}
	}
	slices.SortFunc(sought, object.ID.Compare)
	sought = slices.Compact(sought)
	return c.want(func(u *Unit) (most demand) {
		for _, id := range sought {
			if u.Aside && u.Values != nil && most < forObjects && u.mayProvide(id) {
				if most = forObjects; id.Kind == crdKind {
					most = forCRDs
				}
			}
		}
		return most
	})
}

// want raises the demand for units, and reports whether it rose for any.
func (c *Cluster) want(demandOf func(*Unit) demand) (rose bool) {
	c.release(func(u *Unit) bool {
		wanted := demandOf(u)
		if wanted <= c.demandFor(u) {
			return false
		}
		c.wanted[u.ID], rose = wanted, true
		return u.Aside && u.Values != nil
	})
	return rose
}

// mayProvide reports whether a release that was not rendered may make an object.
// A chart has no namespaces but its own, those that it names, and those in its
// values.
func (u *Unit) mayProvide(id object.ID) bool {
	switch place := id.Namespace; id.Kind {
	case crdKind:
		_, group, _ := strings.Cut(id.Name, ".")
		named := group == "" || group == "*" || u.traits.CRDGroups == nil || slices.Contains(u.traits.CRDGroups, group)
		return u.traits.DefinesCRDs && named || mentions(u.Definition, u.Values, crdKind)
	case "Node":
		return false
	case "Namespace":
		place = id.Name
		fallthrough
	default:
		return place == "" || slices.Contains(u.traits.Namespaces, place) || place == u.Release.GetReleaseNamespace() || mentions(u.Definition, u.Values, `"`+place+`"`) ||
			mentions(u.Definition, u.Values, "namespace: "+place)
	}
}

// mentions reports whether a word is in a release's values or post-renderers.
func mentions(d *Definition, values *Values, word string) bool {
	return bytes.Contains(values.text, []byte(word)) || len(d.Release.Spec.PostRenderers) > 0 && d.Manifest.Contains(word)
}
