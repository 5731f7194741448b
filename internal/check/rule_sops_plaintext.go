package check

import (
	"maps"
	"slices"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var sopsPlaintextRule = &Rule{
	Name:     "sops-plaintext",
	Severity: result.Warning,
	Summary:  "A Secret that .sops.yaml says to encrypt is not encrypted",
	Doc: "A Secret, or a file that a `secretGenerator` reads, has a value that is not encrypted, although a\n" +
		"creation rule of the nearest `.sops.yaml` matches the file. An example is a `db.sops.yaml` that was\n" +
		"decrypted for an edit and then committed. Preflux follows the rule's `encrypted_regex` and similar\n" +
		"settings, and also reports a file that is only partly encrypted. It does not report a value that is\n" +
		"empty or holds a `${VARIABLE}`.",
	Run: checkPlaintext,
}

func checkPlaintext(p *Pass) {
	configs, seen := &sopsConfigs{repository: p.Repository}, map[string]bool{}
	isSecret := func(o *object.Object) bool { return o.Is("", "Secret") }
	for _, u := range p.Units {
		// A value that was added by hand to an encrypted file fails the unit, which then has no objects.
		if u.Kustomization == nil || !u.Failed() && !slices.ContainsFunc(u.Result.Objects, isSecret) {
			continue
		}
		var kustomizations []string
		covered := map[string]creationRule{}
		for _, read := range u.Result.Read() {
			file := p.tracer.InRepository(u.Result.Files, read)
			if file == "" || seen[file] {
				continue
			}
			if kustomize.IsKustomizationFile(file) {
				kustomizations = append(kustomizations, file)
			} else if rule, isCovered := configs.ruleFor(file); isCovered {
				covered[file], seen[file] = rule, true
			}
		}
		inputs := map[string]bool{}
		if len(covered) > 0 && len(u.Result.Build.Summary.Generators) > 0 {
			for _, file := range kustomizations {
				maps.Copy(inputs, p.tracer.GeneratorInputs(file))
			}
		}
		for file, rule := range covered {
			if isEnv, isInput := inputs[file]; isInput {
				p.reportPlaintext(u, "the secretGenerator input "+file, p.tracer.GeneratorInput(file, isEnv), rule)
				continue
			}
			for _, secret := range p.tracer.SecretsIn(u, file) {
				p.reportPlaintext(u, "a Secret in "+file, secret, rule)
			}
		}
	}
}

func (p *Pass) reportPlaintext(u *engine.Unit, subject string, secret trace.WrittenSecret, rule creationRule) {
	values := rule.values
	// Where the rule leaves it open, the values are chosen on the command line, and the file records that choice.
	if values.pattern == nil && secret.HasCiphertext {
		values = selectionIn(secret.Metadata)
	}
	i := slices.IndexFunc(secret.Plain, values.covers)
	if i < 0 {
		return
	}
	state, step := "is not encrypted", "run sops encrypt --in-place on the file"
	if secret.HasCiphertext {
		state = "is only partly encrypted"
	}
	if len(secret.Metadata) > 0 { // sops refuses to encrypt such a file again.
		step = "write the file again without encryption or sops metadata, and run sops encrypt --in-place on it"
	}
	d := finding(trace.Spot{Pos: secret.Plain[i].Pos, Secret: true}, "%s %s, but %s says to encrypt it", subject, state,
		rule.config)
	p.report(u, d.hint("%s; if it has been pushed, change the values too", step))
}
