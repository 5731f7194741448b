package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var missingImageRule = &Rule{
	Name:     "missing-image",
	Severity: result.Warning,
	Summary:  "A registry does not have an image's tag or digest",
	Doc: "With `--check-images`, Preflux asks each registry for the images of containers, of image volumes, and\n" +
		"of well-known custom resources such as a CloudNativePG `Cluster` or a `Prometheus`. It reports a tag or\n" +
		"digest that the registry does not have, such as one that CI has not pushed yet. With a base, it asks\n" +
		"only for the images that the change adds.\n\n" +
		"It is an error if Flux waits for the workload. It stays a warning if the Pod or its ServiceAccount has\n" +
		"`imagePullSecrets`, because some registries answer \"not found\" for a private image. If a registry\n" +
		"refuses access or does not answer, the image is reported under `assumed`.",
	Run: checkImages,
}

// An imageUse is a field of an object that names an image.
type imageUse struct {
	engine.Placed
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

// imageUses returns the first use of each image in each object of a cluster, which may be nil.
func (p *Pass) imageUses(cluster *engine.Cluster) (uses []imageUse) {
	if cluster == nil {
		return nil
	}
	for _, u := range cluster.Units {
		for _, o := range u.Result.Objects {
			images := imagesOf(o, o.Outline)
			for i, image := range images {
				if !slices.Contains(textsOf(images[:i]), image.Text) {
					uses = append(uses, imageUse{engine.Placed{Object: o, Owner: u}, image})
				}
			}
		}
	}
	return uses
}

// canAskFor reports whether an image is known, and public enough to be sent to a server. If not, it
// states that as an assumption.
func (p *Pass) canAskFor(use imageUse) bool {
	shadow := p.ShadowOf(use.Owner, use.Object)
	shown := func() map[string]any { return shadow.Hide(use.Outline()).Fields }
	isPublic := shadow == nil || slices.Contains(textsOf(imagesOf(use.Object, shown)), use.image.Text)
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
	if at, hasPod := podIn(kindOf(use.ID())); hasPod && !p.hasPullSecrets(use, at) && !isGuessed(use.Owner) {
		p.failIfAwaited(d, use.Placed)
	}
	return d
}

func (p *Pass) hasPullSecrets(use imageUse, podAt object.Path) bool {
	spec := object.Map(p.tracer.Outline(use.Object), podAt.Child("spec")...)
	name := cmp.Or(object.String(spec, "serviceAccountName"), "default")
	account, isThere := p.Get(use.Owner.Target, object.ID{Kind: "ServiceAccount", Namespace: use.Namespace, Name: name})
	return len(object.List(spec, "imagePullSecrets")) > 0 ||
		isThere && len(object.List(account.Outline(), "imagePullSecrets")) > 0
}
