package engine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// guessOwnSource takes the undeclared source that most units ask for as the
// working tree, where nothing says what the root's source is called and no unit
// uses the usual name. Terraform and cloud add-ons make such clusters.
func (c *Cluster) guessOwnSource() bool {
	isKnown := c.root.Parent != nil || c.ownManifest != nil || c.Source != (object.ID{}) || c.implied.address != ""
	if c.ClosedWorld || c.ownGuessed || isKnown || c.AppliedAs != nil {
		return false
	}
	// An ExternalArtifact is Flux's own work where there is a generator to make it.
	hasGenerator := len(c.List("", flux.GeneratorGroup, "ArtifactGenerator")) > 0
	votes := map[object.ID]int{}
	var best object.ID
	for _, u := range c.Units[1:] {
		for _, need := range u.Result.Needs {
			if need.ID == c.ownSource {
				return false
			}
			isMissingSource := need.ID.Group == flux.SourceGroup && !need.Found()
			if isMissingSource && c.hasPathOf(u) && (need.ID.Kind != "ExternalArtifact" || !hasGenerator) {
				votes[need.ID]++
				if votes[need.ID] > votes[best] {
					best = need.ID
				}
			}
		}
	}
	if len(votes) == 0 {
		return false
	}
	c.ownSource, c.ownGuessed = best, true
	c.defineRoot(c.implicitRoot())
	return true
}

// hasPathOf reports whether a unit reads a directory that is in the working tree.
func (c *Cluster) hasPathOf(u *Unit) bool {
	_, dir := u.sourceAndPath()
	return dir != "" && (dir != "." || u.Kustomization != nil) &&
		tree.KindOf(c.Repository, path.Join(c.Top, dir)) == tree.Directory
}

// GuessedSource reports whether the working tree is taken for a source that the
// repository does not declare, because most units ask for it.
func (c *Cluster) GuessedSource() bool { return c.ownGuessed }

// An impliedSource is a declared source that is taken for the working tree.
type impliedSource struct {
	id      object.ID
	address string
	// isCertain says that its URL is that of one of the checkout's remotes.
	isCertain bool
}

// implySource looks for the working tree among the declared sources, as the root's is not
// one of them. The choice is made once, before the units that read it are evaluated.
func (c *Cluster) implySource(s *state) {
	if c.implied.address != "" || c.Plain {
		return
	}
	readers, resolved := map[object.ID]int{}, map[object.ID]int{}
	for _, u := range c.Units[1:] {
		if id, dir := u.sourceAndPath(); dir != "" {
			readers[id]++
			if dir != "." && tree.KindOf(c.Repository, path.Join(c.Top, dir)) == tree.Directory {
				resolved[id]++
			}
		}
	}
	// The working tree has to be some source, unless the root's is known to be it.
	isVacant := readers[c.ownSource] == 0 && c.root.Parent == nil && c.Source == (object.ID{}) && !c.ownGuessed &&
		c.AppliedAs == nil

	best := 0
	for _, id := range slices.SortedFunc(maps.Keys(readers), object.ID.Compare) {
		manifest := s.place("").objects[id].Object
		if manifest == nil || c.Sources[id.Ungrouped()] != nil || c.Run.address(manifest) == "" {
			continue
		}
		branch := branchOf(manifest)
		// Flux takes master where no ref is given, which is more often a slip than the trunk.
		isTrunk := (branch == "main" || branch == "master") && manifest.Contains(`"ref":`)
		isClone := branch != "" && (isVacant || isTrunk) && c.isRemote(manifest)
		// A repository of its own counts for more than any number of paths.
		score := 2 * resolved[id]
		switch {
		case isClone:
			score += 2 * len(c.Units)
		case !isVacant || 2*resolved[id] < readers[id] || manifest.Kind == "GitRepository" && branch == "":
			continue
		}
		if isTrunk {
			score++
		}
		if score > best {
			best = score
			c.implied = impliedSource{id: id, address: c.Run.address(manifest), isCertain: isClone}
		}
	}
}

// sourceAndPath returns the source that a unit reads a directory of, and that directory.
// It is "" for any other unit.
func (u *Unit) sourceAndPath() (object.ID, string) {
	if u.Kustomization != nil {
		return u.SourceID(), tree.Clean(u.Kustomization.Spec.Path)
	}
	if u.Release == nil || u.Release.Spec.Chart == nil {
		return object.ID{}, ""
	}
	chart := u.Release.Spec.Chart.Spec
	if chart.SourceRef == nil || chart.SourceRef.Kind != "GitRepository" {
		return object.ID{}, ""
	}
	return object.ID{
		Group: flux.SourceGroup, Kind: chart.SourceRef.Kind,
		Namespace: cmp.Or(chart.SourceRef.Namespace, u.ID.Namespace), Name: chart.SourceRef.Name,
	}, tree.Clean(chart.Chart)
}

// branchOf returns the branch that a GitRepository follows, or "" if it is pinned.
func branchOf(manifest *object.Object) string {
	ref := object.Map(manifest.Fields(), "spec", "ref")
	has := func(field string) bool { return object.String(ref, field) != "" }
	switch {
	case manifest.Kind != "GitRepository" || has("commit"):
		return ""
	case has("name"):
		if branch, isBranch := strings.CutPrefix(object.String(ref, "name"), "refs/heads/"); isBranch {
			return branch
		}
		return ""
	case has("tag") || has("semver"):
		return ""
	}
	return cmp.Or(object.String(ref, "branch"), "master")
}

// isRemote reports whether a source's URL is that of one of the checkout's remotes.
func (c *Cluster) isRemote(manifest *object.Object) bool {
	if manifest.Kind != "GitRepository" || c.Remotes == nil {
		return false
	}
	repository := repositoryAt(object.String(c.Run.sharedFields(manifest), "spec", "url"))
	return slices.ContainsFunc(c.Remotes(), func(remote string) bool {
		return strings.EqualFold(repositoryAt(remote), repository)
	})
}

// ImpliedSource returns the declared source that is taken for the working tree because the
// root's is not declared, and whether the checkout's remote confirms that. It may be zero.
func (c *Cluster) ImpliedSource() (id object.ID, isCertain bool) {
	if c.ownManifest != nil {
		return object.ID{}, false
	}
	return c.implied.id, c.implied.isCertain
}

// IsWorkingTree reports whether a source is read from the working tree.
func (c *Cluster) IsWorkingTree(id object.ID) bool {
	placed, found := c.Get("", id)
	own := c.state.ownAddress
	return id == c.OwnSource() || found && own != "" && c.Run.address(placed.Object) == own
}

// ReadsElsewhereThan reports whether the working tree stands for another repository or ref than it
// does in another revision.
func (c *Cluster) ReadsElsewhereThan(other *Cluster) bool {
	own, others := c.state.ownAddress, other.state.ownAddress
	return own != "" && others != "" && own != others
}

// IsRemoteCopy reports whether a source is the checkout's own repository, and is fetched all the same.
func (c *Cluster) IsRemoteCopy(source *object.Object) bool {
	return !c.IsWorkingTree(source.ID()) && c.Sources[source.ID().Ungrouped()] == nil && c.isRemote(source)
}

// policyGenerating returns a policy of Kyverno's that makes a source which is not declared,
// if that has the name and the URL of the one that stands for the working tree. A cluster
// that forbids references across namespaces needs such a copy in each.
func (v *view) policyGenerating(id object.ID) *object.Object {
	return watch(v, func(s *state) *object.Object {
		if s.place("").objects[id].Object != nil || s.ownAddress == "" {
			return nil
		}
		sources := s.list("", flux.SourceGroup, id.Kind)
		i := slices.IndexFunc(sources, func(other Placed) bool {
			return other.Name == id.Name && v.address(other.Object) == s.ownAddress
		})
		if i < 0 {
			return nil
		}
		url := object.String(sources[i].Fields(), "spec", "url")
		policies := slices.Concat(s.list("", "kyverno.io", "ClusterPolicy"),
			s.list("", "policies.kyverno.io", "GeneratingPolicy"))
		for _, policy := range policies {
			if policy.Contains(`"generate"`) && policy.Contains(id.Kind) && policy.Contains(url) {
				return policy.Object
			}
		}
		return nil
	})
}
