package check

import (
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
)

// A workload is an object that has Pods.
type workload struct {
	engine.Placed
	pod *pod
}

// A podIndex has the workloads of a cluster under each label of their Pods, and under an
// empty label all those of a namespace.
type podIndex map[podLabel][]workload

type podLabel struct{ target, namespace, key, value string }

func (p *Pass) pods(cluster *engine.Cluster) podIndex {
	return p.podIndexes.Get(cluster, func() podIndex {
		index := podIndex{}
		add := func(target string, placed engine.Placed) {
			if _, hasPod := podIn(kindOf(placed.ID())); !hasPod {
				return
			}
			one, at := workload{placed, p.wiring(placed).Pod}, podLabel{target: target, namespace: placed.Namespace}
			index[at] = append(index[at], one)
			for key, value := range one.pod.Labels {
				at.key, at.value = key, value
				index[at] = append(index[at], one)
			}
		}
		for _, u := range cluster.Units {
			for _, o := range u.Result.Objects {
				add(u.Target, engine.Placed{Object: o, Owner: u})
			}
		}
		for _, o := range cluster.Supplied {
			add("", engine.Placed{Object: o})
		}
		for _, at := range slices.SortedFunc(maps.Keys(cluster.Kept.Objects), engine.Location.Compare) {
			if kept := cluster.Kept.Objects[at].Object; kept != nil {
				add(at.Target, engine.Placed{Object: kept})
			}
		}
		return index
	})
}

// selected returns the workloads whose Pods a Service selects.
func (index podIndex) selected(service engine.Placed, selector map[string]string) []workload {
	at := podLabel{target: service.Owner.Target, namespace: service.Namespace}
	fewest := index[at]
	for key, value := range selector {
		at.key, at.value = key, value
		if len(index[at]) < len(fewest) {
			fewest = index[at]
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(one workload) bool {
		return len(unmetLabels(selector, one.pod.Labels)) > 0
	})
}

// unmetLabels returns the keys of a selector that some labels do not match.
func unmetLabels(selector, labels map[string]string) (keys []string) {
	for key, value := range selector {
		if actual, found := labels[key]; !found || actual != value {
			keys = append(keys, key)
		}
	}
	return keys
}

// checkSelector reports a Service that just misses a workload, or whose Pods lack a port that it names.
func (p *Pass) checkSelector(service engine.Placed, w wiring) {
	u, selected := service.Owner, p.pods(p.Cluster).selected(service, w.Selector)
	if len(selected) == 0 {
		if d := p.missedPods(service, w.Selector); d != nil {
			p.noteTemplate(d, u, service.Object)
			p.report(u, d)
		}
		return
	}
	for _, port := range w.NamedPorts {
		mayHave := func(one workload) bool {
			return slices.Contains(one.pod.PortNames, port.Text) || one.pod.IsInjected || isGuessed(one.Owner) ||
				slices.ContainsFunc(one.pod.PortNames, one.Placeholders.In)
		}
		if service.Placeholders.In(port.Text) || slices.ContainsFunc(selected, mayHave) {
			continue
		}
		first := selected[0].Placed
		d := finding(p.tracer.Field(u, service.Object, trace.Query{Path: port.Field}),
			"%s has the targetPort %s, which the Pods of %s do not have", service.ID(), port.Text, first.ID())
		p.noteTemplate(d, u, service.Object)
		p.report(u, d.hint("%s", choiceHint("port", port.Text, p.shownWiring(first).Pod.PortNames)))
	}
}

// missedPods returns the finding for a selector that selects nothing, or nil if an operator may make the Pods.
func (p *Pass) missedPods(service engine.Placed, selector map[string]string) *draft {
	u := service.Owner
	begin := func(steps ...string) *draft {
		at := object.Path{"spec", "selector"}.Child(steps...)
		return finding(p.tracer.Field(u, service.Object, trace.Query{Path: at}), "%s selects no Pod", service.ID())
	}
	beside := p.pods(p.Cluster)[podLabel{target: u.Target, namespace: service.Namespace}]
	if service.Placeholders.In(service.Namespace) || slices.ContainsFunc(beside, func(one workload) bool {
		return mayMatch(service, selector, one)
	}) {
		return nil
	}
	only := p.onlyWorkload(service, beside)
	for _, one := range beside {
		unmet := unmetLabels(selector, one.pod.Labels)
		if len(unmet) != 1 {
			continue
		}
		key, labels := unmet[0], one.pod.Labels
		meantKey := meantLabel(key, selector[key], labels, one.Object == only)
		if meantKey == "" {
			continue
		}
		d := begin(key).hint("make it match the labels of the Pods of %s", one.ID())
		if shown := p.shownWiring(one.Placed).Pod.Labels[meantKey]; shown == labels[meantKey] {
			d.hint("did you mean %s: %s, as in the Pods of %s?", meantKey, shown, one.ID())
		}
		return d
	}
	if stray := p.workloadElsewhere(service, selector); stray != nil {
		return begin().hint("it matches the Pods of %s: put both in the same namespace", stray.ID())
	}
	if p.Base == nil {
		return nil
	}
	if former := p.formerPods(service, selector); former != nil {
		return begin().hint("before this change it selected the Pods of %s: keep the selector, or give them the "+
			"new labels", former.ID())
	}
	for _, one := range p.pods(p.Base).selected(service, selector) {
		if one.Owner == nil || p.Unit(one.Owner.ID) != nil && isUnrendered(p.Unit(one.Owner.ID)) {
			continue
		}
		if !p.mayBeOperated(u.Target, one.ID()) {
			d := begin().hint("keep the workload and its Pod labels, or change the Service too")
			d.Message += ", because this change removes its Pods or changes their labels"
			return d
		}
	}
	return nil
}

// mayMatch reports whether only values that are not known keep a selector from matching a workload.
func mayMatch(service engine.Placed, selector map[string]string, one workload) bool {
	return !slices.ContainsFunc(unmetLabels(selector, one.pod.Labels), func(key string) bool {
		return !service.Placeholders.In(selector[key]) && !one.Placeholders.In(one.pod.Labels[key])
	})
}

// meantLabel returns the key of the label that one entry of a selector was probably meant for, or "". If there is
// no other workload to mean, a name with a prefix or suffix will do, or the same value under any key.
func meantLabel(key, value string, labels map[string]string, isOnly bool) string {
	actual, hasKey := labels[key]
	isTypo := near.Typo(value, []string{actual}) != "" && !differInAWord(value, actual)
	if isTypo || isOnly && hasKey && (extends(value, actual) || extends(actual, value)) {
		return key
	}
	for _, other := range slices.Sorted(maps.Keys(labels)) {
		isNear := near.Typo(key, []string{other}) != "" || isOnly && !hasKey && isNameLabel(key) && isNameLabel(other)
		if isNear && labels[other] == value {
			return other
		}
	}
	return ""
}

func isNameLabel(key string) bool {
	return slices.Contains([]string{"app", "name", "k8s-app", "app.kubernetes.io/name"}, key)
}

// onlyWorkload returns the one workload beside a Service that its Kustomization or a release of that makes. It
// returns nil if there may be others. A chart's Service is often for a component that is off, or for an operator's.
func (p *Pass) onlyWorkload(service engine.Placed, beside []workload) *object.Object {
	u := service.Owner
	own := slices.DeleteFunc(slices.Clone(beside), func(one workload) bool { return !areKin(u, one.Owner) })
	if u.Release != nil || len(own) != 1 || p.mayHaveOtherPods(service) {
		return nil
	}
	return own[0].Object
}

// workloadElsewhere returns a workload of a Service's own unit that it would select in the same namespace, or nil.
func (p *Pass) workloadElsewhere(service engine.Placed, selector map[string]string) *object.Object {
	// The cluster's own Pods are in kube-system, and charts add Services there to scrape them.
	if service.Namespace == "kube-system" {
		return nil
	}
	for _, o := range service.Owner.Result.Objects {
		pod := p.wirings(service.Owner)[o.ID()].Pod
		if pod != nil && len(unmetLabels(selector, pod.Labels)) == 0 && !o.Placeholders.In(o.Namespace) &&
			!p.mayHaveOtherPods(service) {
			return o
		}
	}
	return nil
}

// mayHaveOtherPods reports whether an operator, or a unit that is not rendered, may run Pods beside a Service.
func (p *Pass) mayHaveOtherPods(service engine.Placed) bool {
	isBeside := func(o *object.Object) bool { return o.Namespace == service.Namespace }
	return slices.ContainsFunc(p.operatorResources(service.Owner.Target), isBeside) ||
		p.mayBeUnrendered(service.Owner, service.ID())
}
