package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// An Assumption is something that the verdict on a unit takes on trust. Its
// Finding has the unit, what is assumed as its message, and how to settle that as
// its hint.
type Assumption struct {
	Kind result.AssumptionKind
	Finding
	// Reported says that a warning tells of it.
	Reported bool
}

func (a Assumption) compare(other Assumption) int {
	return cmp.Or(a.Of.ID.Compare(other.Of.ID), cmp.Compare(a.Kind, other.Kind), cmp.Compare(a.Message, other.Message))
}

func assumption(kind result.AssumptionKind, hint, format string, args ...any) Assumption {
	a := Assumption{Kind: kind}
	a.Message, a.Hint = fmt.Sprintf(format, args...), hint
	return a
}

func assumedObject(id object.ID) Assumption {
	return assumption(result.AssumedObject, declareHint, "%s exists", id)
}

func assumedGroup(group string) Assumption {
	const hint = "add its CRDs to the repository, or " + supplyFromCluster
	return assumption(result.AssumedGroup, hint, "the API group %s is served, and accepts its objects", group)
}

func (p *Pass) assume(u *engine.Unit, a Assumption) {
	a.Of, a.Cluster, a.Unit = u, p.Name, u.ID.String()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.verdict.Assumptions = append(p.verdict.Assumptions, a)
}

// supplyHint says how to give what only the cluster has.
func supplyHint(unknown engine.Unknown) string {
	if unknown.Document != (object.ID{}) {
		return fmt.Sprintf("pass the manifest of %s with --supply", unknown.Document)
	}
	var names []string
	for _, placeholder := range unknown.Placeholders {
		names = append(names, strings.ToUpper(strings.ReplaceAll(object.PlaceholderLabel(placeholder), "-", "_")))
	}
	return "pass the ConfigMap or Secret that holds " + cmp.Or(strings.Join(names, ", "), "the value") +
		" with --supply"
}

const orderHint = "run with --closed-world to see what happens in a new cluster, which does not have it yet"

// rank puts first, of two equal assumptions, the one that a warning tells of.
func (a Assumption) rank() int {
	if a.Reported {
		return 0
	}
	return 1
}

const declareHint = "if it is created outside Git, list it under external in .preflux.yaml (preflux init does " +
	"that), or pass its manifest with --supply"

// existed reports whether the base has an object or, by its ID's group alone, an
// API group.
func (p *Pass) existed(target string, id object.ID) bool {
	if p.Base == nil {
		return false
	}
	_, found := p.Base.Get(target, id)
	return found || p.Base.Declared(id) || id.Kind == "" && len(p.Base.GroupAPIs(target, id.Group)) > 0
}

// supplyFromCluster ends a hint about what only the cluster has.
const supplyFromCluster = "pass --supply a file with the output of kubectl get -A -o json " +
	"crds,namespaces,configmaps,validatingadmissionpolicies,validatingadmissionpolicybindings"
