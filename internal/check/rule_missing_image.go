package check

import (
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/result"
)

var missingImageRule = &Rule{
	Name:     "missing-image",
	Severity: result.Warning,
	Summary:  "A registry does not have an image's tag or digest",
	Doc: "With `--check-images`: the registry does not have the tag or digest of a container's image. With a base,\n" +
		"only new images are asked for. It is an error if a unit waits for the workload, unless the Pod has\n" +
		"`imagePullSecrets`, since some registries hide what is private. An image whose registry refuses access or\n" +
		"does not answer is reported as `assumed`.",
	Run: checkImages,
}

// An imageUse is one container of a workload.
type imageUse struct {
	workload
	image mention
}

func checkImages(p *Pass) {
	if !p.CheckImages {
		return
	}
	running := map[string]bool{}
	for _, use := range p.imageUses(p.Base) {
		running[use.image.Text] = true
	}
	uses := slices.DeleteFunc(p.imageUses(p.Cluster), func(use imageUse) bool {
		return running[use.image.Text] || use.Owner.Result.Skipped || !p.canAskFor(use)
	})

	const mostAtOnce = 8
	exists, errs := make([]bool, len(uses)), make([]error, len(uses))
	slots := make(chan struct{}, mostAtOnce)
	var group sync.WaitGroup
	for i, use := range uses {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			exists[i], errs[i] = p.Run.HasImage(use.image.Text)
		})
	}
	group.Wait()

	for i, use := range uses {
		if !exists[i] {
			p.report(use.Owner, p.missingImage(use, errs[i]))
		}
	}
}

// imageUses returns the first use of each image in each workload of a cluster, which may be nil.
func (p *Pass) imageUses(cluster *engine.Cluster) (uses []imageUse) {
	if cluster == nil {
		return nil
	}
	for _, u := range cluster.Units {
		for _, o := range u.Result.Objects {
			pod := p.wirings(u)[o.ID()].Pod
			if pod == nil {
				continue
			}
			for i, image := range pod.Images {
				if !slices.Contains(textsOf(pod.Images[:i]), image.Text) {
					uses = append(uses, imageUse{workload{engine.Placed{Object: o, Owner: u}, pod}, image})
				}
			}
		}
	}
	return uses
}

// canAskFor reports whether an image is known, and public enough to be sent to a server. If not, it
// states that as an assumption.
func (p *Pass) canAskFor(use imageUse) bool {
	isPublic := p.ShadowOf(use.Owner, use.Object) == nil ||
		slices.Contains(textsOf(p.shownWiring(use.Placed).Pod.Images), use.image.Text)
	if isPublic && !use.Placeholders.In(use.image.Text) {
		return true
	}
	p.assume(use.Owner, assumption(result.AssumedOther, "write the image's name without a secret or unknown value",
		"the images of %s exist", use.ID()))
	return false
}

func (p *Pass) missingImage(use imageUse, err error) *draft {
	spot := p.tracer.Field(use.Owner, use.Object, trace.Query{Path: use.image.Field})
	if err != nil {
		d := finding(spot, "the image %s is taken to exist: %v", use.image.Text, err)
		return d.asAssumption().hint("check its name; if it is private, log in to its registry on this machine")
	}
	d := finding(spot, "%s uses the image %s, which its registry does not have", use.ID(), use.image.Text)
	d.hint("push the image before you merge, or use a tag that exists")
	if !use.pod.HasPullSecrets && !isGuessed(use.Owner) {
		p.failIfAwaited(d, use.Placed)
	}
	return d
}
