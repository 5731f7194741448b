package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/source"
)

// A view is one unit's window on the state, for one evaluation. Whatever is
// read through it is noted, so that the unit is evaluated again only when one
// of those things changes.
type view struct {
	*Engine
	ctx        context.Context
	cluster    *Cluster
	state      *state
	phase      phase
	id         object.ID
	definition *Definition
	outcome    *Outcome
	ahead      bool // it is only fetching, while other units are being written to
}

func (c *Cluster) view(ctx context.Context, u *Unit) *view {
	return &view{
		Engine: c.Engine, ctx: ctx, cluster: c, state: c.state, phase: c.phase, id: u.ID, definition: u.Definition,
		outcome: &Outcome{Rendering: &Rendering{}},
	}
}

// watch reads something from the state.
func watch[T comparable](v *view, read func(*state) T) T {
	value := read(v.state)
	v.outcome.holds = append(v.outcome.holds, func(s *state) bool { return read(s) == value })
	return value
}

// watchList is watch for a list.
func watchList[T comparable](v *view, read func(*state) []T) []T {
	values := read(v.state)
	v.outcome.holds = append(v.outcome.holds, func(s *state) bool { return slices.Equal(read(s), values) })
	return values
}

// get returns an object of the cluster that Flux runs in, or nil.
func (v *view) get(id object.ID) *object.Object {
	placed := watch(v, func(s *state) Placed { return s.place("").objects[id] })
	if placed.Object != nil {
		v.inherit(placed.Owner)
	}
	return placed.Object
}

// inherit takes on the secrecy of a unit whose output is read. Without a unit,
// the object was supplied.
func (v *view) inherit(owner *Unit) {
	if owner == nil || v.ahead {
		v.outcome.Private = true
		return
	}
	v.outcome.Private = v.outcome.Private || owner.Private
	for _, secret := range owner.Secrets {
		v.keepSecret(secret)
	}
}

// adopt makes a rendering the unit's, with the secrets that were derived in it.
func (v *view) adopt(rendering *Rendering) {
	v.outcome.Rendering = rendering
	for _, text := range rendering.Derived {
		v.keepSecret(text)
	}
}

func (v *view) keepSecret(text string) {
	if text != "" && !object.HasStandIn(text) && !slices.Contains(v.outcome.Secrets, text) {
		v.outcome.Secrets = append(v.outcome.Secrets, text)
	}
}

// A chart is rendered once, at install. Two that each react to the other's
// objects would otherwise take turns for ever.
const (
	releaseEvaluations = 12
	unitEvaluations    = 50
)

var errWaiting = errors.New("waiting for a later phase")

func (c *Cluster) evaluate(ctx context.Context, u *Unit) (outcome *Outcome) {
	v := c.view(ctx, u)
	defer func() {
		if cause := recover(); cause != nil {
			outcome = &Outcome{Rendering: &Rendering{}, Obstacle: v.obstacle(BadRender, nil, "rendering gave up: %v", cause)}
		}
	}()
	if u.Parent != nil || !u.Root {
		v.inherit(u.Parent)
	}
	v.needKubeConfig()
	var err error
	switch {
	case u.Release != nil && u.evaluations > releaseEvaluations:
		last := *u.Outcome
		last.holds, last.waiting = nil, false
		return &last
	case u.evaluations > unitEvaluations:
		return &Outcome{Rendering: u.Rendering, Obstacle: v.obstacle(BadRender, nil, "it never settles: what it applies keeps changing what it reads")}
	case u.Suspended && (c.Resume == nil || !c.Resume(u)):
		v.outcome.Aside = true
	case u.Kustomization != nil:
		err = v.renderKustomization()
	case u.Release != nil:
		err = v.renderRelease(c.demandFor(u))
	default:
		err = v.renderResourceSet()
	}
	if errors.Is(err, errWaiting) {
		v.outcome.waiting = true
	} else if err != nil {
		v.outcome.Obstacle = v.asObstacle(err, u.ID)
	}
	return v.outcome
}

func (v *view) obstacle(kind ObstacleKind, field object.Path, format string, args ...any) *Obstacle {
	return &Obstacle{Kind: kind, Of: v.id, Field: field, Message: fmt.Sprintf(format, args...)}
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
			obstacle.Kind = Unreachable
		}
	}
	return obstacle
}
