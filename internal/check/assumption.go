package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/diag"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/object"
	"github.com/preflux/preflux/internal/result"
	"github.com/preflux/preflux/internal/trace"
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
	const hint = "add its CRDs to the repository, or give them with --supply"
	return assumption(result.AssumedGroup, hint, "the API group %s is served, and accepts its objects", group)
}

func (c *checker) assume(u *engine.Unit, a Assumption) {
	a.Of, a.Cluster, a.Unit = u, c.Name, u.ID.String()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.verdict.Assumptions = append(c.verdict.Assumptions, a)
}

// supplyHint says how to give what only the cluster has.
func supplyHint(unknown engine.Unknown) string {
	if unknown.Document != (object.ID{}) {
		return fmt.Sprintf("give %s with --supply", unknown.Document)
	}
	var names []string
	for _, placeholder := range unknown.Placeholders {
		names = append(names, strings.ToUpper(strings.ReplaceAll(object.PlaceholderLabel(placeholder), "-", "_")))
	}
	return "give the ConfigMap or Secret that holds " + cmp.Or(strings.Join(names, ", "), "the value") + " with --supply"
}

// assumedValues lists what a unit was rendered with in place of the cluster's values.
func (c *checker) assumedValues(u *engine.Unit) {
	// A placeholder for a variable that is not set is no assumption.
	if slices.ContainsFunc(u.Remarks, func(r engine.Remark) bool { return r.Kind == engine.Substituted && r.Problem.Cause.Fails() }) {
		return
	}
	var placeholders []string
	for _, o := range u.Objects {
		placeholders = append(placeholders, o.Placeholders...)
	}
	if u.Values != nil {
		placeholders = append(placeholders, u.Values.Placeholders...)
		for _, id := range u.Values.Unknown {
			hint := supplyHint(engine.Unknown{Document: id})
			c.assume(u, assumption(result.AssumedValue, hint, "the values in %s change nothing that is checked", id))
		}
	}
	for _, placeholder := range (object.Placeholders{}).With(placeholders...) {
		const hint = "give the ConfigMap or Secret that holds it with --supply, or decrypt it with --decrypt"
		c.assume(u, assumption(result.AssumedValue, hint, "the value that %s stands for is valid", placeholder))
	}
	for _, name := range u.Defaulted() {
		const hint = "give the ConfigMaps and Secrets of postBuild.substituteFrom with --supply"
		c.assume(u, assumption(result.AssumedValue, hint, "the variable %s is not set, so its default is used", name))
	}
	for _, early := range c.SeenEarly(u) {
		c.assume(u, assumption(result.AssumedOther, orderHint,
			"%s is there when %s is installed, though it comes from %s, which waits for that release", early.What, u.ID, early.From.ID))
	}
}

const orderHint = "a new cluster lacks it: --closed-world shows what happens there"

func (c *checker) assumedInputs(u *engine.Unit) {
	for _, provider := range u.AssumedInputs {
		d := warning(diag.RuleAssumed, c.tracer.Unit(u, trace.At("spec", "inputsFrom")),
			"only the cluster knows the inputs that %s gives %s, so nothing is rendered for them", provider, u.ID)
		c.report(u, d.hint("give the provider, with its status.exportedInputs, with --supply"))
	}
	if apis := u.AssumedAPIs; len(apis) > 0 {
		d := warning(diag.RuleAssumed, c.tracer.Unit(u, trace.At()),
			"the chart of %s needs %s, which nothing here defines; it is taken to be served", u.ID, strings.Join(apis, ", "))
		c.report(u, d.hint("say so with --api-versions %s", strings.Join(apis, ",")))
	}
}

// assumedRoot lists the guesses about a root that the repository does not define.
func (c *checker) assumedRoot() {
	root := c.Units[0]
	if c.GuessedSource() {
		c.assume(root, assumption(result.AssumedOther, "state it under clusters[].source in .preflux.yaml",
			"%s, which the repository does not declare, is this repository", c.OwnSource()))
	}
	isDecrypted := func(o *object.Object) bool { return len(o.Placeholders) > 0 }
	if c.GuessedDecryption() && (root.Private || slices.ContainsFunc(root.Objects, isDecrypted)) {
		c.assume(root, assumption(result.AssumedOther, "give its manifest with --supply", "%s decrypts with SOPS", root.ID))
	}
}
