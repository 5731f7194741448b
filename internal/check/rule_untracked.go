package check

import (
	"path"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/result"
)

var untrackedRule = &Rule{
	Name:     "untracked",
	Severity: result.Warning,
	Summary:  "A build needs a file that Git does not track yet",
	Doc: "A build reads a file that Git does not track yet, or a Kustomization's path is a submodule that Flux\n" +
		"does not clone. Preflux treats a file that Git ignores as missing, because Flux never gets it.",
	Run: func(p *Pass) { p.eachUnit(p.untracked) },
}

func (p *Pass) untracked(u *engine.Unit) {
	artifact, checkout := p.ownFiles(u)
	if artifact == nil {
		return
	}
	for _, name := range u.Result.Read() {
		if tree.KindOf(artifact, name) == tree.File && tree.StatusOf(checkout, name) == tree.Untracked {
			file := path.Join(u.Result.Files.Top, name)
			d := finding(trace.Spot{Pos: result.Pos{File: file}}, "%s is used, but Git does not track it yet", file)
			p.report(u, d.hint("add it with git add, or Flux will not get it"))
		}
	}
	p.emptySubmodule(u, checkout, artifact)
}

// emptySubmodule reports a Kustomization that succeeds with nothing, because its
// path is a submodule that Flux does not clone.
func (p *Pass) emptySubmodule(u *engine.Unit, own, files tree.Tree) {
	if u.Kustomization == nil {
		return
	}
	dir := tree.Clean(u.Kustomization.Spec.Path)
	listing, err := files.ReadDir(dir)
	if err == nil && len(listing) == 0 && tree.SubmoduleOf(own, dir) == dir {
		spot := p.tracer.Unit(u, trace.At("spec", "path"))
		p.report(u, finding(spot, "%s is a submodule, which Flux gets as an empty directory", dir).
			hint(submoduleHint))
	}
}
