package workspace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

type selector struct {
	option.Selector
	labels labels.Selector
	// paths, if there are any, are files and directories that a unit has to be made from.
	paths   []string
	readers memo.Map[*engine.Cluster, map[*engine.Unit]bool]
	isRead  atomic.Bool // by a unit of some cluster
}

func newSelector(given option.Selector) (_ *selector, err error) {
	s := &selector{Selector: given}
	if namespace, name, found := strings.Cut(s.Name, "/"); found {
		s.Namespace, s.Name = namespace, name
	}
	if s.labels, err = labels.Parse(s.Labels); err != nil {
		return nil, fmt.Errorf("the label selector %q: %w", s.Labels, err)
	}
	return s, nil
}

func (s *selector) all() bool { return s.Selector == option.Selector{} && len(s.paths) == 0 }

// picks must not be called before the unit's cluster has converged.
func (s *selector) picks(u *engine.Unit) bool {
	return s.matches(u) && (len(s.paths) == 0 || s.reads(u))
}

func (s *selector) matches(u *engine.Unit) bool {
	return cmp.Or(s.Kind, u.ID.Kind) == u.ID.Kind && cmp.Or(s.Namespace, u.ID.Namespace) == u.ID.Namespace &&
		cmp.Or(s.Name, u.ID.Name) == u.ID.Name && s.labels.Matches(labels.Set(u.Labels))
}

func (s *selector) names(u *engine.Unit) bool { return s.Name != "" && s.matches(u) }

// isNamed is names, whatever the unit's labels.
func (s *selector) isNamed(u *engine.Unit) bool {
	return s.Name == u.ID.Name && cmp.Or(s.Kind, u.ID.Kind) == u.ID.Kind &&
		cmp.Or(s.Namespace, u.ID.Namespace) == u.ID.Namespace
}

// notFound returns an error if a name was asked for that no unit has.
func (s *selector) notFound(clusters []result.Cluster) error {
	if len(s.paths) > 0 && !s.isRead.Load() {
		return fmt.Errorf("no unit reads %s; to test a directory as if it were a cluster, give it with --path",
			strings.Join(s.paths, ", "))
	}
	if s.Name == "" {
		return nil
	}
	var names []string
	hint := ""
	for _, cluster := range clusters {
		for _, u := range cluster.Units {
			names = append(names, u.Name)
			switch {
			case u.Name != s.Name:
			case cmp.Or(s.Kind, u.Kind) == u.Kind && cmp.Or(s.Namespace, u.Namespace) == u.Namespace:
				return nil
			default:
				hint = "; there is " + u.ID()
			}
		}
	}
	slices.Sort(names)
	if nearest := near.Typo(s.Name, names); hint == "" && nearest != "" {
		hint = "; did you mean " + nearest + "?"
	}
	return fmt.Errorf("there is no %s %s%s", cmp.Or(s.Kind, "unit"), strings.TrimPrefix(s.Namespace+"/"+s.Name, "/"),
		hint)
}
