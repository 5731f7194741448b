package kustomize

import (
	"errors"
	"math"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/limit"
)

var errVars = errors.New("the build has vars")

// kustomize expands vars after the root's last step, and not by a plugin. So a
// build that has any gets one more validator, which a [varsValidator] replaces.
const (
	varsCheckName = "preflux-vars-check"
	varsCheck     = "apiVersion: builtin\nkind: HashTransformer\nmetadata:\n  name: " + varsCheckName + "\n"
)

// A varsValidator refuses objects that vars could expand past a limit.
type varsValidator struct{ files *fileSystem }

func (varsValidator) Config(*resmap.PluginHelpers, []byte) error { return nil }

func (v varsValidator) Transform(objects resmap.ResMap) error {
	b, all := v.files.budget, objects.Resources()
	longest, branches, err := v.measureValues(all)
	if err != nil {
		return err
	}
	// A value may itself refer to vars, which the next path to the same field expands.
	expansions := 1.0
	for range v.countPaths() {
		expansions = min(1+expansions*float64(branches), math.MaxInt32)
	}
	each := limit.Size{Bytes: int64(longest)}.Times(int64(expansions))
	var pending limit.Size
	for _, object := range all {
		if pending, err = b.mayGrow(object, each.Times(countReferences(object.YNode())), pending); err != nil {
			return err
		}
	}
	return nil
}

// measureValues returns the most bytes, and the most references, in any var's value.
func (v varsValidator) measureValues(objects []*resource.Resource) (longest int, references int64, err error) {
	byName := map[string][]*resource.Resource{}
	for _, object := range objects {
		for _, name := range object.GetRefVarNames() {
			byName[name] = append(byName[name], object)
		}
	}
	for _, layer := range v.files.output.Layers {
		for _, variable := range layer.Vars { //nolint:staticcheck // deprecated, but still built
			if err := v.files.budget.work(times(len(objects), selectTime)); err != nil {
				return 0, 0, err
			}
			variable.Defaulting()
			// kustomize has not yet marked the objects of the root's own vars.
			named := func(id resid.ResId) bool { return id.Name == variable.ObjRef.Name }
			candidates := slices.Concat(byName[variable.Name],
				slices.DeleteFunc(slices.Clone(objects), func(object *resource.Resource) bool {
					return !slices.ContainsFunc(idsOf(object), named)
				}))
			for _, object := range candidates {
				value, _ := object.GetFieldValue(variable.FieldRef.FieldPath)
				text, _ := value.(string)
				longest = max(longest, len(text))
				references = max(references, referencesIn(text))
			}
		}
	}
	return longest, references, nil
}

// countPaths returns how often one field may be expanded again: once by
// kustomize's own paths, and once for each that a configuration adds.
func (v varsValidator) countPaths() int {
	paths := 1
	for _, file := range v.files.served {
		var configuration struct{ VarReference []any }
		if v.files.uses[file.name].configuration && yaml.Unmarshal(file.data, &configuration) == nil {
			paths += len(configuration.VarReference)
		}
	}
	return paths
}

func countReferences(node *kyaml.Node) int64 {
	count := referencesIn(node.Value)
	for _, child := range node.Content {
		count += countReferences(child)
	}
	return count
}

// referencesIn counts the dollar signs that begin a reference, or may come to.
func referencesIn(text string) (count int64) {
	for {
		_, rest, found := strings.Cut(text, "$")
		if !found {
			return count
		}
		if rest == "" || rest[0] == '(' || rest[0] == '$' {
			count++
		}
		text = rest
	}
}
