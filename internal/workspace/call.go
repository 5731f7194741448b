package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// A call is what one call of a workspace has open.
type call struct {
	*Workspace
	option.Call
	purpose  purpose
	selector *selector

	head, base *side // base is nil unless there is something to compare with
	// pathFromConfig says that the caller named no directory to look at.
	pathFromConfig bool
	// failOn is the least severity that fails the result.
	failOn result.Severity

	run *engine.Run
	// matched has a pointer to each entry of ignore that has silenced something.
	matched sync.Map
	// trusted, once set, has the only hosts that may be contacted.
	trusted atomic.Pointer[[]string]
}

// begin opens what a call needs. Unless it fails, the call has to be closed.
func (w *Workspace) begin(ctx context.Context, options option.Call, why purpose) (*call, error) {
	w.calls.Add(1)
	c := &call{Workspace: w, Call: options, purpose: why}
	if err := c.open(ctx); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *call) open(ctx context.Context) (err error) {
	if c.selector, err = newSelector(c.Select); err != nil {
		return err
	}
	if err := c.openSides(ctx); err != nil {
		return err
	}
	if err := c.selectFiles(); err != nil {
		return err
	}
	file := c.head.config
	c.failOn = result.Severity(cmp.Or(c.FailOn, file.FailOn, string(result.Error)))
	if c.failOn != result.Error && c.failOn != result.Warning {
		return fmt.Errorf("cannot fail on %q: the severities are error and warning", c.failOn)
	}
	substitution, err := c.substitution()
	if err != nil {
		return err
	}

	mirrors := source.Mirrors{}
	maps.Copy(mirrors, file.Mirrors)
	maps.Copy(mirrors, c.config.Mirrors)
	var meanwhile func()
	if c.merges() {
		meanwhile = apiserver.PrepareUpdates
	}
	c.run = c.store.Start(ctx, engine.Options{
		Fetcher: source.New(source.Options{
			Cache: c.cache, Limits: c.limits, Offline: c.config.Offline, Dial: c.config.Dial,
			MachineCredentials: !c.config.Untrusted, AllowHost: c.mayContact, Checkout: c.head.gitRoot(),
			Rewrite: mirrors.Rewrite,
		}),
		Decrypt:     c.config.Decrypt,
		MachineKeys: !c.config.Untrusted,
		Typed:       substitution == "typed",
		StockHelm:   c.config.StockHelm,
		Progress:    c.config.Progress,
		Meanwhile:   meanwhile,
	})
	if !c.config.Untrusted {
		return nil
	}
	if err := c.checkHeadConfig(); err != nil {
		return err
	}
	return c.learnHosts()
}

func (c *call) substitution() (string, error) {
	switch {
	case c.purpose.predicts && c.Substitution == "typed":
		return "", errors.New("typed substitution is for build and envsubst: " +
			"this command predicts Flux, which substitutes in text")
	case c.purpose.predicts || c.purpose.compares:
		return c.Substitution, checkSubstitution(c.Substitution)
	}
	return cmp.Or(c.Substitution, c.head.config.Substitution), checkSubstitution(c.Substitution)
}

func (c *call) close() {
	if c.run != nil {
		c.run.Fetcher.Close()
		c.run.End()
	}
	for _, side := range []*side{c.head, c.base} {
		if side != nil && side.git != nil {
			side.git.Close()
		}
	}
}

func (c *call) mayContact(host string) bool {
	hosts := c.trusted.Load()
	return hosts == nil || slices.Contains(*hosts, host)
}

// learnHosts follows the base to its sources, and then allows no others.
func (c *call) learnHosts() error {
	jobs, err := c.jobsIfAny(c.base)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		job.Resume = anyUnit
		if _, err := c.run.Converge(job); err != nil {
			return err
		}
	}
	c.trusted.Store(new(c.run.Fetcher.Hosts()))
	return nil
}

// checkOptions returns how a side's clusters are judged.
func (c *call) checkOptions(of *side) check.Options {
	options := check.Options{Levels: of.config.Rules, Silenced: func(f result.Finding) (silenced bool) {
		for i := range of.config.Ignore {
			if entry := &of.config.Ignore[i]; entry.Matches(f) {
				c.matched.Store(entry, true)
				silenced = true
			}
		}
		return silenced
	}}
	options.CheckImages = c.CheckImages && of == c.head
	if c.config.Untrusted {
		options.Trusted = c.base.files
	}
	return options
}

// A purpose is what sets one kind of call apart.
type purpose struct {
	compares        bool // it needs a base, named or not
	predicts        bool // it must substitute as Flux does
	needsNoVerdicts bool // it gives no unit's status
	// From a subdirectory, a call selects the units that read from there, unless it is
	// about the whole repository or about that directory alone.
	isWhole, staysInDir bool
}

func checkSubstitution(mode string) error {
	if mode != "" && mode != "flux" && mode != "typed" {
		return fmt.Errorf("there is no substitution %q: it is flux or typed", mode)
	}
	return nil
}

func anyUnit(*engine.Unit) bool { return true }

// clustersAtOnce keeps the cores busy while one cluster waits for its slowest
// unit, and bounds the memory of a fleet.
const clustersAtOnce = 4

// each calls work for every item, and returns the results in order.
func each[T, R any](items []T, work func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(clustersAtOnce)
	// Clusters with like names have most in common, and can share work only if one is ahead of the other.
	stride := (len(items) + clustersAtOnce - 1) / clustersAtOnce
	for first := range stride {
		for i := first; i < len(items); i += stride {
			group.Go(func() (err error) {
				results[i], err = work(items[i])
				return err
			})
		}
	}
	return results, group.Wait()
}
