package trace

import (
	"path"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/tree"
)

// UnknownSetting returns the first field that kustomize does not know in the kustomization.yaml at the
// spec.path of a unit that reads the working tree, or "". Flux rewrites that file without such fields,
// so the build does not fail as it would for a base.
func (t *Tracer) UnknownSetting(u *engine.Unit) (field string, spot Spot, hint string) {
	dir := path.Join(u.Result.Files.Top, tree.Clean(u.Kustomization.Spec.Path))
	file := kustomize.FindFile(t.cluster.Repository, dir)
	if file == "" || !u.Result.Build.Summary.IsLenient {
		return "", Spot{}, ""
	}
	data, _ := t.cluster.Repository.ReadFile(file) // The build has read it.
	err := new(types.Kustomization).Unmarshal(data)
	if err == nil {
		return "", Spot{}, ""
	}
	match := fieldInError.FindStringSubmatch(err.Error())
	if match == nil || match[1] == "" {
		return "", Spot{}, ""
	}
	field = match[1]
	at := place{Line: 1}
	at.seek(t.Lines(file), field+":")
	spot.File, spot.Line, spot.Column = file, at.Line, at.Column
	return field, spot, layerHint(field, "", "", "")
}
