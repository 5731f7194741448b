package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/object"
)

// A view is one unit's window on the state, for one evaluation. Whatever is
// read through it is noted, so that the unit is evaluated again only when one
// of those things changes.
type view struct {
	*Run
	cluster    *Cluster
	state      *state
	phase      phase
	id         object.ID
	definition *flux.Definition
	result     *Result
	// placeholders are those of the definition, and of the sources that were read.
	placeholders object.Placeholders
	// previous is the release in the running cluster, while its upgrade is rendered.
	previous *Unit
	ahead    bool // it is only fetching, while other units are being written to
}

func (c *Cluster) view(u *Unit) *view {
	return &view{
		Run: c.Run, cluster: c, state: c.state, phase: c.phase, id: u.ID, definition: u.Definition,
		result: &Result{Rendering: &Rendering{}}, placeholders: u.Manifest.Placeholders,
	}
}

// watch reads something from the state.
func watch[T comparable](v *view, read func(*state) T) T {
	value := read(v.state)
	v.result.holds = append(v.result.holds, func(s *state) bool { return read(s) == value })
	return value
}

// watchList is watch for a list.
func watchList[T comparable](v *view, read func(*state) []T) []T {
	values := read(v.state)
	v.result.holds = append(v.result.holds, func(s *state) bool { return slices.Equal(read(s), values) })
	return values
}

// get returns an object of the cluster that Flux runs in, or nil.
func (v *view) get(id object.ID) *object.Object {
	placed := watch(v, func(s *state) Placed { return s.place("").objects[id] })
	if placed.Object != nil {
		v.inherit(placed.Owner)
		v.placeholders = v.placeholders.With(placed.Placeholders...)
	}
	return placed.Object
}

// inherit keeps a render out of the cache if that of a unit whose output it reads
// is kept out. Without a unit, the object was supplied.
func (v *view) inherit(owner *Unit) {
	v.result.Private = v.result.Private || owner == nil || v.ahead || owner.Result.Private
}

// controller returns the flags of the controller that reconciles the unit.
func (v *view) controller() flux.Controller { return v.controllerOf(v.definition.Manifest) }

func (v *view) controllerOf(manifest *object.Object) flux.Controller {
	return watch(v, func(s *state) flux.Controller {
		controller, _ := s.settings.ControllerOf(manifest)
		return controller
	})
}

// A chart is rendered once, at install. Two that each react to the other's
// objects would take turns for ever here, so a unit is given up on after so many
// rounds that bring the cluster no nearer to settling.
const (
	mostReleaseRepeats = 12
	mostUnitRepeats    = 50
)

var errWaiting = errors.New("waiting for a later phase")

func (c *Cluster) evaluate(u *Unit) (result *Result) {
	v := c.view(u)
	defer func() {
		if cause := recover(); cause != nil {
			result = &Result{
				Rendering: &Rendering{}, Obstacle: v.obstacle(BadRender, nil, "rendering gave up: %v", cause),
			}
		}
	}()
	if u.Parent != nil || !u.Root {
		v.inherit(u.Parent)
	}
	v.needKubeConfig()
	isSkipped := u.Suspended && (c.Resume == nil || !c.Resume(u))
	var err error
	switch {
	case u.Release != nil && u.repeats > mostReleaseRepeats:
		last := *u.Result
		last.holds, last.waiting = nil, false
		last.Obstacle = v.obstacle(Unknowable, nil,
			"it keeps changing with what it looks up, so the order of installation decides")
		last.Obstacle.Hint = "add dependsOn to one of the releases that look up each other's objects, and " +
			"test with --closed-world"
		return &last
	case u.repeats > mostUnitRepeats:
		last := *u.Result
		last.holds, last.waiting = nil, false
		last.Obstacle = v.obstacle(BadRender, nil, "it never settles: what it applies keeps changing what it reads")
		return &last
	case isSkipped && !c.wasActive(u):
	case u.Kustomization != nil:
		err = v.renderKustomization()
	case u.Release != nil:
		err = v.renderRelease()
	default:
		err = v.renderResourceSet()
	}
	v.noteRemoteCaveats()
	v.result.Skipped = isSkipped
	if errors.Is(err, errWaiting) {
		v.result.waiting = true
	} else if err != nil {
		v.result.Obstacle = v.asObstacle(err, u.ID)
	}
	return v.result
}

func (v *view) obstacle(kind ObstacleKind, field object.Path, format string, args ...any) *Obstacle {
	return &Obstacle{Kind: kind, Of: v.id, Field: field, Message: fmt.Sprintf(format, args...)}
}

// unknowable returns the obstacle that a field is, whose value the message quotes.
func (v *view) unknowable(of object.ID, field object.Path, format string, args ...any) *Obstacle {
	message := fmt.Sprintf(format, args...)
	return &Obstacle{
		Kind: Unknowable, Of: of, Field: field, Message: message, Placeholders: v.placeholders.Within(message),
	}
}

// asObstacle classifies an error that arose from the object of.
func (v *view) asObstacle(err error, of object.ID) *Obstacle {
	if obstacle, ok := errors.AsType[*Obstacle](err); ok {
		return obstacle
	}
	obstacle := &Obstacle{Kind: BadRender, Of: of, Message: err.Error()}
	if failure, ok := errors.AsType[*source.Error](err); ok {
		obstacle.Kind, obstacle.Field, obstacle.Hint = BadSource, failure.Field, failure.Hint
		if failure.Unreachable {
			obstacle.Kind, obstacle.Host = Unreachable, failure.Host
		}
	}
	return obstacle
}
