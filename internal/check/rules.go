package check

import (
	"slices"

	"github.com/preflux/preflux/result"
)

// rules are in the order of the manual. Their names are part of the output, so they
// do not change.
var rules = []*Rule{
	buildRule,
	chartRule,
	sourceRule,
	dependencyRule,
	schemaRule,
	admissionRule,
	forbiddenRule,
	droppedFieldRule,
	substitutionUndefinedRule,
	substitutionSyntaxRule,
	substitutionTypeRule,
	substitutionMangledRule,
	substitutionSkippedRule,
	varUnreplacedRule,
	danglingReferenceRule,
	missingReferenceRule,
	missingImageRule,
	patchUnmatchedRule,
	valuesUnusedRule,
	valuesTypeRule,
	noEffectRule,
	duplicateOwnerRule,
	namespaceRenamedRule,
	sopsCiphertextRule,
	sopsPlaintextRule,
	untrackedRule,
	unusedIgnoreRule,
	assumedRule,
	pruneRule,
	immutableRule,
	notAppliedRule,
}

// A Rule is one kind of finding, and how to look for it.
type Rule struct {
	Name string
	// Severity is that of a finding which does not say otherwise.
	Severity result.Severity
	// Summary is one line, and Doc is Markdown. The manual, SARIF and preflux explain show them.
	Summary, Doc string
	Scope        Scope
	// Run reports the rule's findings. Rules run at the same time.
	Run func(*Pass)
}

// A Scope says in which commands a rule runs.
type Scope uint8

// The scopes.
const (
	WhenTesting   Scope = iota // test and diff
	WhenBuilding               // those, and kustomize
	WhenRendering              // every command: it can say why a unit is not rendered
	WhenMerging                // only where there is a base
	AfterMerging               // the same, once it is known what fails
)

// Rules describes every rule, in the order of the manual.
func Rules() []result.Rule {
	described := make([]result.Rule, len(rules))
	for i, rule := range rules {
		described[i] = result.Rule{Name: rule.Name, Severity: rule.Severity, Summary: rule.Summary, Doc: rule.Doc}
	}
	return described
}

// RuleNames returns the name of every rule, sorted.
func RuleNames() []string {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	slices.Sort(names)
	return names
}
