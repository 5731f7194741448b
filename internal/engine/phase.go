package engine

import (
	"path"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"

	"github.com/preflux/preflux/internal/flux"
)

// A phase decides which units go ahead. Phases only save work: each unit is
// evaluated again whenever something that it read has changed.
type phase uint8

const (
	awaitingVariables phase = iota // Kustomizations wait for variables that may yet appear
	building                       // they go ahead without; releases wait
	// configuring is for the chart of a FluxInstance, whose feature gates bear on every other render.
	configuring
	// installing is for all but the charts that many releases share. Such a chart describes
	// applications, and asks for the APIs that the others define.
	installing
	releasing // nothing waits
)

// fewestForShared is how many releases make a chart one that waits for the others.
const fewestForShared = 4

// advance moves on to the next phase in which there is something to do.
func (c *Cluster) advance() {
	c.phase++
	if c.phase == configuring {
		c.turns = c.turnsOfReleases()
	}
	if c.phase >= configuring {
		next := releasing
		for _, turn := range c.turns {
			if turn >= c.phase {
				next = min(next, turn)
			}
		}
		c.phase = next
	}
	c.reevaluate(func(u *Unit) bool { return u.Result.waiting })
}

// waitsForItsTurn reports whether a unit is a release that belongs to a later phase.
func (c *Cluster) waitsForItsTurn(u *Unit) bool {
	return u.Release != nil && c.phase < max(configuring, c.turns[u])
}

func (c *Cluster) turnsOfReleases() map[*Unit]phase {
	charts, releases := map[*Unit]string{}, map[string]int{}
	for _, u := range c.Units {
		if u.Release != nil {
			charts[u] = c.likelyChartName(u)
			releases[charts[u]]++
		}
	}
	turns := map[*Unit]phase{}
	for u, chart := range charts {
		switch {
		case chart == flux.InstanceChart:
			turns[u] = configuring
		case releases[chart] < fewestForShared:
			turns[u] = installing
		default:
			turns[u] = releasing
		}
	}
	return turns
}

// likelyChartName goes by the manifests alone, so that it needs no download.
func (c *Cluster) likelyChartName(u *Unit) string {
	if template := u.Release.Spec.Chart; template != nil {
		return path.Base(template.Spec.Chart + template.Spec.URL)
	}
	from := c.view(u).chartSource().to
	if manifest, found := c.Get("", from); found && from.Kind == "OCIRepository" {
		return path.Base(decoded[sourcev1.OCIRepository](c.Run, manifest.Object).Spec.URL)
	}
	return from.Name
}
