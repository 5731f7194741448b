package preflux

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/mask"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/trace"
)

// Explain says where the objects named KIND/NAME or KIND/NAMESPACE/NAME came
// from or, given a field such as spec.containers[0].image, where that did.
func Explain(ctx context.Context, options Options, name, field string) ([]Explanation, error) {
	wanted, err := parseName(name, options.Select.Namespace)
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, options, purpose{})
	if err != nil {
		return nil, err
	}
	defer s.close()
	jobs, err := s.jobs(s.head)
	if err != nil {
		return nil, err
	}
	searches, err := each(jobs, func(job engine.Job) (*search, error) {
		// Charts are rendered only if the object is not found without them.
		job.Focus, job.Resume = noUnit, anyUnit
		cluster, err := s.converge(ctx, job)
		found := &search{wanted: wanted, field: field}
		if err == nil && !found.in(cluster) {
			cluster.SeekAll()
			if err = cluster.Converge(ctx); err == nil {
				found.in(cluster)
			}
		}
		return found, err
	})
	if err != nil {
		return nil, err
	}
	var all []Explanation
	miss := fmt.Errorf("no unit renders %s", name)
	for _, found := range searches {
		if all = append(all, found.explanations...); found.miss != nil {
			miss = found.miss
		}
	}
	if len(all) == 0 {
		return nil, miss
	}
	return all, nil
}

// shortKinds are kubectl's and flux's short names.
var shortKinds = map[string]string{
	"ks": "Kustomization", "hr": "HelmRelease", "cm": "ConfigMap", "svc": "Service", "deploy": "Deployment", "sts": "StatefulSet",
	"ds": "DaemonSet", "cj": "CronJob", "ing": "Ingress", "ns": "Namespace", "sa": "ServiceAccount", "pvc": "PersistentVolumeClaim",
	"crd": "CustomResourceDefinition",
}

func parseName(name, namespace string) (object.ID, error) {
	parts := strings.Split(name, "/")
	if len(parts) == 3 {
		namespace = parts[1]
	} else if len(parts) != 2 {
		return object.ID{}, fmt.Errorf("%s is not KIND/NAME or KIND/NAMESPACE/NAME", name)
	}
	return object.ID{Kind: cmp.Or(shortKinds[parts[0]], parts[0]), Namespace: namespace, Name: parts[len(parts)-1]}, nil
}

type search struct {
	wanted       object.ID
	field        string
	explanations []Explanation
	miss         error
}

// in explains the matching objects of a cluster, and reports whether it has any.
func (s *search) in(cluster *engine.Cluster) (matched bool) {
	tracer := trace.New(cluster)
	var names, failed []string
	for _, u := range cluster.Units {
		if u.Failed() {
			failed = append(failed, u.ID.String())
		}
		for _, o := range u.Objects {
			if !strings.EqualFold(o.Kind, s.wanted.Kind) && !strings.EqualFold(o.Kind+"s", s.wanted.Kind) || cmp.Or(s.wanted.Namespace, o.Namespace) != o.Namespace {
				continue
			}
			if names = append(names, mask.New(u.Secrets).Text(engine.Unhashed(o.Name))); o.Name != s.wanted.Name && engine.Unhashed(o.Name) != s.wanted.Name {
				continue
			}
			matched = true
			if at, err := findField(o.Fields(), s.field); err != nil {
				s.miss = errors.New(mask.New(u.Secrets).Text(fmt.Sprintf("%s: %v", o.ID(), err)))
			} else {
				s.explanations = append(s.explanations, masked(tracer.Explain(u, o, at), u))
			}
		}
	}
	switch nearest := near.Typo(s.wanted.Name, names); {
	case matched:
	case nearest != "":
		s.miss = fmt.Errorf("no unit renders %s; did you mean %s?", s.wanted, nearest)
	case len(failed) > 0:
		s.miss = fmt.Errorf("no unit renders %s, but %s does not render: preflux test says why", s.wanted, failed[0])
	}
	return matched
}

func masked(e Explanation, u *engine.Unit) Explanation {
	hide := mask.New(u.Secrets).Text
	e.Name, e.Namespace, e.Field, e.Value = hide(e.Name), hide(e.Namespace), hide(e.Field), hide(e.Value)
	for i := range e.Steps {
		e.Steps[i].Message, e.Steps[i].Value = hide(e.Steps[i].Message), hide(e.Steps[i].Value)
	}
	return e
}

// findField reads a field's name against the value that it is in, so that a key
// may hold dots, and an item of a list may be given by index or by name.
func findField(value any, field string) (at object.Path, err error) {
	for rest := strings.NewReplacer(`["`, ".", `"]`, "", "[name=", ".", "[", ".", "]", "").Replace(field); ; {
		if rest = strings.TrimPrefix(rest, "."); rest == "" {
			return at, nil
		}
		steps := map[string]string{} // by what the user may write
		for key := range object.Map(value) {
			steps[key] = key
		}
		for i, item := range object.List(value) {
			steps[strconv.Itoa(i)], steps[object.String(item, "name")] = strconv.Itoa(i), strconv.Itoa(i)
		}
		delete(steps, "")
		written := ""
		for candidate := range steps {
			if len(candidate) > len(written) && strings.HasPrefix(rest+".", candidate+".") {
				written = candidate
			}
		}
		if written == "" {
			known := slices.Sorted(maps.Keys(steps))
			return nil, fmt.Errorf("%s has no %s; it has: %s", cmp.Or(at.String(), "the object"), rest, strings.Join(known[:min(len(known), 20)], ", "))
		}
		value, _ = object.Get(value, steps[written])
		at, rest = at.Child(steps[written]), rest[len(written):]
	}
}
