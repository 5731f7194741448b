package kustomize

import (
	"bytes"
	"fmt"
	"time"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
)

// What kustomize's work is taken to cost. A build is charged these figures and
// not its real time, so that it has the same verdict on every machine.
const (
	layerTime  = time.Millisecond       // to load a kustomization
	stepTime   = 100 * time.Microsecond // to configure a generator or transformer
	selectTime = 10 * time.Microsecond  // to decide whether a step applies to an object
	editTime   = 100 * time.Microsecond // to edit an object, apart from its size
	pairTime   = 100 * time.Nanosecond  // to compare two objects' identities, which kustomize does for every pair
	nodeTime   = 2 * time.Microsecond   // to parse, print or merge a node
	byteTime   = 20 * time.Nanosecond   // the same for a byte of text
	walkTime   = 10 * time.Nanosecond   // to measure a node
	walkFactor = 20                     // how much less it takes only to copy them

	// A build that is merely large has this much on top of --max-render-time: for
	// each pair of its objects, and for each byte of its distinct files.
	pairAllowance = 5 * time.Microsecond
	byteAllowance = time.Microsecond

	// What a node and a byte of text take in memory, with kustomize's copies.
	nodeMemory = 400
	byteMemory = 4

	// A build may have one object for so many of --max-nodes.
	nodesPerObject = 100
)

// A tally is what a build, or a part of one, comes to.
type tally struct {
	size    limit.Size // of all that was loaded or made
	objects float64
	time    float64 // in nanoseconds
}

func (t tally) plus(other tally) tally {
	return tally{size: t.size.Plus(other.size), objects: t.objects + other.objects, time: t.time + other.time}
}

// minus returns what has been added to a tally since it was the earlier one.
func (t tally) minus(earlier tally) tally {
	size := limit.Size{Nodes: t.size.Nodes - earlier.size.Nodes, Bytes: t.size.Bytes - earlier.size.Bytes}
	return tally{size: size, objects: t.objects - earlier.objects, time: t.time - earlier.time}
}

// times returns the time of so many operations. It is a float, which cannot overflow.
func times[N int | int64 | float64](count N, each time.Duration) float64 {
	return float64(count) * float64(each)
}

func timeOf(size limit.Size) float64 {
	return times(size.Nodes, nodeTime) + times(size.Bytes, byteTime)
}

func memoryOf(size limit.Size) int64 { return size.Nodes*nodeMemory + size.Bytes*byteMemory }

// A budget holds one build to the limits. What can multiply is charged before
// kustomize does it, and the objects are measured again afterwards.
type budget struct {
	name   string // of the build
	limits limit.Limits
	guard  *guard.Guard

	mostAllowance float64 // 0 means any

	spent    tally
	worked   tally                             // the part of spent that is not for reading files
	distinct int64                             // bytes in the files, each counted once
	sizes    map[*resource.Resource]limit.Size // as last measured
}

func newBudget(in Input, g *guard.Guard) *budget {
	return &budget{
		name: buildName(in), limits: in.Limits, guard: g, mostAllowance: in.mostAllowance,
		sizes: map[*resource.Resource]limit.Size{},
	}
}

func (b *budget) mostObjects() int { return max(b.limits.Nodes/nodesPerObject, 1000) }

// timeFor returns the time that a build of so many objects may take.
func (b *budget) timeFor(objects float64) float64 {
	return float64(b.limits.RenderTime) + b.allowance(objects)
}

// allowance returns the time that a build gets for its size.
func (b *budget) allowance(objects float64) float64 {
	earned := times(objects*objects, pairAllowance) + times(b.distinct, byteAllowance)
	if b.mostAllowance > 0 {
		return min(earned, b.mostAllowance)
	}
	return earned
}

// check refuses a build that comes to so much in all.
func (b *budget) check(total tally) error {
	refuse := func(flag, format string, most any) error {
		return &limit.Error{What: b.name + " " + fmt.Sprintf(format, most), Flag: flag}
	}
	switch {
	case total.objects > float64(b.mostObjects()):
		return refuse("max-nodes", "loads more than %d objects", b.mostObjects())
	case memoryOf(total.size) > b.limits.RenderMemory:
		return refuse("max-render-memory", "would take more than %s of memory", limit.Bytes(b.limits.RenderMemory))
	case total.time > b.timeFor(total.objects):
		return refuse("max-render-time", "would take more than %s", b.limits.RenderTime)
	}
	return nil
}

// spend charges for the work of a generator or transformer.
func (b *budget) spend(more tally) error {
	b.worked = b.worked.plus(more)
	return b.charge(more)
}

func (b *budget) charge(more tally) error {
	b.spent = b.spent.plus(more)
	if err := b.check(b.spent); err != nil {
		return err
	}
	// The clock allows twice as long, so that it ends only what the counts miss.
	const longest = float64(1000 * time.Hour)
	b.guard.Allow(time.Duration(min(2*b.timeFor(b.spent.objects)-float64(b.limits.RenderTime), longest)))
	return b.guard.Check()
}

func (b *budget) work(nanoseconds float64) error { return b.spend(tally{time: nanoseconds}) }

// parse charges for a text that kustomize is about to parse.
func (b *budget) parse(size limit.Size) error { return b.charge(tally{size: size, time: timeOf(size)}) }

// load charges for a file, each time that kustomize asks for it.
func (b *budget) load(file *text) (err error) {
	if file.loads == 0 {
		b.distinct += int64(len(file.data))
	}
	file.loads++
	// An estimate is several times too high, which matters only to a large build.
	if !file.exact && memoryOf(b.spent.size.Plus(file.size)) > b.limits.RenderMemory/4 {
		if err := file.measure(b.limits); err != nil {
			return err
		}
	}
	return b.charge(file.cost())
}

func (t *text) measure(limits limit.Limits) (err error) {
	t.size, err = limits.MeasureYAML(t.name, t.data)
	t.exact = true
	if err != nil {
		return inFile(t.name, err)
	}
	return nil
}

func (t *text) cost() tally {
	cost := tally{size: t.size, time: timeOf(t.size)}
	if t.layer != nil {
		cost.time += float64(layerTime)
		return cost
	}
	// Objects that are spelt so as to escape this count earn the build no time.
	cost.objects = float64(min(bytes.Count(t.data, []byte("apiVersion")), bytes.Count(t.data, []byte("metadata"))))
	return cost
}

// sizeOf returns an object's size when it was last measured.
func (b *budget) sizeOf(object *resource.Resource) limit.Size {
	size, known := b.sizes[object]
	if !known {
		size = limit.SizeOf(object.YNode())
		b.sizes[object] = size
	}
	return size
}

// mayGrow refuses an edit that could add so much to an object. pending is what
// the same step may add to other objects; the result includes this one.
func (b *budget) mayGrow(object *resource.Resource, growth, pending limit.Size) (limit.Size, error) {
	if err := b.checkObject(b.sizeOf(object).Plus(growth)); err != nil {
		return pending, err
	}
	pending = pending.Plus(growth)
	return pending, b.check(b.spent.plus(tally{size: pending}))
}

// checkObject does not name the object, whose name may come from a Secret.
func (b *budget) checkObject(size limit.Size) error {
	if b.limits.CheckSize("", size) == nil {
		return nil
	}
	return b.limits.CheckSize("an object in "+b.name, size)
}

// remeasure charges for what the objects have grown by.
func (b *budget) remeasure(objects ...*resource.Resource) error {
	var cost tally
	for _, object := range objects {
		before, known := b.sizes[object]
		after := limit.SizeOf(object.YNode())
		b.sizes[object] = after
		if err := b.checkObject(after); err != nil {
			return err
		}
		if known {
			cost.size.Nodes += after.Nodes - before.Nodes
			cost.size.Bytes += after.Bytes - before.Bytes
		}
		cost.time += times(after.Nodes, walkTime)
	}
	return b.spend(cost)
}
