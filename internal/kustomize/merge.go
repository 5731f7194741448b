package kustomize

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
)

// fewestForCores is how many targets make a patch worth more than one core.
const fewestForCores = 16

// mergeInto is all.ApplySmPatch. A root that patches each of its Kustomizations is built while
// nothing else can be, so this has kustomize patch each target apart, on every core. It also
// spares kustomize from comparing every two objects afterwards.
// That takes a third off such a root's time.
func mergeInto(
	all resmap.ResMap, targets []*resource.Resource, selected *resource.IdSet, patch *resource.Resource,
) error {
	if len(targets) < fewestForCores {
		return all.ApplySmPatch(selected, patch)
	}
	loadSchema()
	errs, panics := make([]error, len(targets)), make([]any, len(targets))
	mergeOne := func(i int) {
		defer func() { panics[i] = recover() }()
		one := resmap.New()
		errs[i] = cmp.Or(one.Append(targets[i]), one.ApplySmPatch(selected, patch))
	}
	var next atomic.Int64
	var group sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(targets)); i = next.Add(1) - 1 {
				mergeOne(int(i))
			}
		})
	}
	group.Wait()

	for i := range targets {
		if panics[i] != nil {
			panic(panics[i]) // The build's guard reports it.
		}
		if errs[i] != nil {
			return errs[i]
		}
	}
	all.DropEmpties()
	if !hasDuplicate(all.Resources()) {
		return nil
	}
	// With no target, this only words the refusal.
	return all.ApplySmPatch(resource.MakeIdSet(nil), patch)
}
