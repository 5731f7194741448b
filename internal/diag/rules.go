package diag

// The rules. Their names are part of the output, so they do not change.
const (
	RuleBuild                 = "build"
	RuleChart                 = "chart"
	RuleSource                = "source"
	RuleDependency            = "dependency"
	RuleSchema                = "schema"
	RuleDroppedField          = "dropped-field"
	RuleSubstitutionUndefined = "substitution-undefined"
	RuleSubstitutionSyntax    = "substitution-syntax"
	RuleSubstitutionType      = "substitution-type"
	RuleSubstitutionMangled   = "substitution-mangled"
	RuleSubstitutionSkipped   = "substitution-skipped"
	RuleVarUnreplaced         = "var-unreplaced"
	RuleDanglingReference     = "dangling-reference"
	RulePatchUnmatched        = "patch-unmatched"
	RuleValuesUnused          = "values-unused"
	RuleDuplicateOwner        = "duplicate-owner"
	RuleNamespaceRenamed      = "namespace-renamed"
	RuleSOPSCiphertext        = "sops-ciphertext"
	RuleUntracked             = "untracked"
	RuleAssumed               = "assumed"
	RulePrune                 = "prune"
	RuleImmutable             = "immutable"
)

// Rules says in one line what each rule reports, by name.
var Rules = map[string]string{
	RuleBuild:                 "YAML, kustomize or a ResourceSet template fails",
	RuleChart:                 "A chart, its templates or its values schema fails",
	RuleSource:                "A source cannot be fetched",
	RuleDependency:            "Something that a unit needs is missing, or units wait for each other",
	RuleSchema:                "The API server refuses an object",
	RuleDroppedField:          "Flux silently drops a field or labels",
	RuleSubstitutionUndefined: "A variable is not set",
	RuleSubstitutionSyntax:    "An expression does not parse, or a value breaks the YAML",
	RuleSubstitutionType:      "A substituted string changes type or loses digits",
	RuleSubstitutionMangled:   "Substitution changes text by accident",
	RuleSubstitutionSkipped:   "An expression that was meant to be replaced stays as it is",
	RuleVarUnreplaced:         "A kustomize var is used where kustomize does not replace it",
	RuleDanglingReference:     "A reference misses the hash suffix of a generated ConfigMap or Secret",
	RulePatchUnmatched:        "A patch's target selects nothing",
	RuleValuesUnused:          "A Helm value has no effect",
	RuleDuplicateOwner:        "Two units apply one object",
	RuleNamespaceRenamed:      "targetNamespace renames a Namespace object",
	RuleSOPSCiphertext:        "SOPS ciphertext would be applied as it is",
	RuleUntracked:             "A build needs a file that Git does not track yet",
	RuleAssumed:               "Something is taken to exist in the cluster",
	RulePrune:                 "Merging deletes something that holds data",
	RuleImmutable:             "Merging changes a field that cannot be updated",
}
