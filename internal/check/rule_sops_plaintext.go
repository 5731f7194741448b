package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

var sopsPlaintextRule = &Rule{
	Name:     "sops-plaintext",
	Severity: result.Warning,
	Summary:  "A Secret that .sops.yaml says to encrypt is in the clear",
	Doc: "A Secret is in the clear, in a file that a creation rule of the nearest `.sops.yaml` covers. A Secret\n" +
		"whose values are all empty or come from variables is not reported.",
	Run: checkPlaintext,
}

// A sopsConfig is a .sops.yaml. It has no rules if there is none.
type sopsConfig struct {
	file  string
	rules []creationRule
}

// A creationRule says which fields of which files to encrypt. An empty pattern matches all.
type creationRule struct{ files, fields *regexp.Regexp }

func checkPlaintext(p *Pass) {
	var configs memo.Map[string, sopsConfig]
	var configFor func(dir string) sopsConfig
	configFor = func(dir string) sopsConfig {
		return configs.Get(dir, func() sopsConfig {
			file := path.Join(dir, ".sops.yaml")
			data, err := p.Repository.ReadFile(file)
			if err != nil && dir != path.Dir(dir) {
				return configFor(path.Dir(dir))
			}
			return sopsConfig{file, creationRules(data)}
		})
	}
	seen := map[string]bool{}
	isSecret := func(o *object.Object) bool { return o.Is("", "Secret") }
	for _, u := range p.Units {
		if u.Kustomization == nil || !slices.ContainsFunc(u.Result.Objects, isSecret) {
			continue
		}
		for _, read := range u.Result.Read() {
			if file := p.tracer.InRepository(u.Result.Files, read); file != "" && !seen[file] {
				seen[file] = true
				p.plaintextIn(u, file, configFor(path.Dir(file)))
			}
		}
	}
}

// creationRules reads a .sops.yaml. One that sops itself refuses has no rules.
func creationRules(data []byte) (rules []creationRule) {
	config, _ := object.DecodeYAML(data)
	for _, rule := range object.List(config, "creation_rules") {
		files, filesErr := regexp.Compile(object.String(rule, "path_regex"))
		fields, fieldsErr := regexp.Compile(object.String(rule, "encrypted_regex"))
		if filesErr != nil || fieldsErr != nil {
			return nil
		}
		rules = append(rules, creationRule{files, fields})
	}
	return rules
}

func (p *Pass) plaintextIn(u *engine.Unit, file string, config sopsConfig) {
	// sops takes the first rule that matches the name from its configuration's directory.
	relative := strings.TrimPrefix(file, path.Dir(config.file)+"/")
	i := slices.IndexFunc(config.rules, func(rule creationRule) bool { return rule.files.MatchString(relative) })
	if i < 0 {
		return
	}
	for _, pos := range p.tracer.PlainSecrets(file, config.rules[i].fields.MatchString) {
		d := finding(trace.Spot{Pos: pos, Secret: true}, "a Secret in %s is in the clear, but %s says to encrypt it",
			file, config.file)
		p.report(u, d.hint("encrypt the file with sops encrypt --in-place; if it has been pushed, change its values"))
	}
}
