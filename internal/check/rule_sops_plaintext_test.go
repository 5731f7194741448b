package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

func TestSOPSPlaintext(t *testing.T) {
	covering := func(config, rule, data string) fixture.Files {
		return app(manifest("v1", "Secret", "login", "stringData: {"+data+"}"), "").
			With(fixture.Files{config: "creation_rules: [{" + rule + "}]"})
	}
	warned := func(config string) []string {
		return []string{
			"app/all.yaml:5: warning: a Secret in app/all.yaml is in the clear, but " + config +
				" says to encrypt it [sops-plaintext]",
		}
	}
	expect(t, map[string]example{
		"covered": {files: covering(".sops.yaml", "path_regex: ^app/", "a: b"), want: warned(".sops.yaml")},
		"by a nearer file": {
			files: covering("app/.sops.yaml", "path_regex: ^all", "a: b"), want: warned("app/.sops.yaml"),
		},
		"another path": {files: covering(".sops.yaml", "path_regex: sops", "a: b")},
		"other fields": {files: covering(".sops.yaml", "encrypted_regex: ^token$", "a: b")},
		"only to fill": {files: covering(".sops.yaml", "path_regex: ^app/", "a: ''")},
	})
}
