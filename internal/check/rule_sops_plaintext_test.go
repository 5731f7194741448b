package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/trace"
)

func TestSOPSPlaintext(t *testing.T) {
	covering := func(config, rule, data string) fixture.Files {
		return app(manifest("v1", "Secret", "login", "stringData: {"+data+"}"), "").
			With(fixture.Files{config: "creation_rules: [{" + rule + "}]"})
	}
	warned := func(config string) []string {
		return []string{
			"app/all.yaml:5: warning: a Secret in app/all.yaml is not encrypted, but " + config +
				" says to encrypt it [sops-plaintext]",
		}
	}
	const top = ".sops.yaml"
	listed := app("apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret,\n"+
		"  stringData: {a: b}, metadata: {name: login, namespace: default}}", "")
	expect(t, map[string]example{
		"covered": {files: covering(top, "path_regex: ^app/", "a: b"), want: warned(top)},
		"by a nearer file": {
			files: covering("app/.sops.yaml", "path_regex: ^all", "a: b"), want: warned("app/.sops.yaml"),
		},
		"in a List":    {files: listed.With(fixture.Files{top: "creation_rules: [{}]"}), want: warned(top)},
		"another path": {files: covering(top, "path_regex: sops", "a: b")},
		"other fields": {files: covering(top, "encrypted_regex: ^token$", "a: b")},
		"only to fill": {files: covering(top, "path_regex: ^app/", "a: ''")},

		"unencrypted_regex":    {files: covering(top, "unencrypted_regex: ^user$", "user: b")},
		"and another key":      {files: covering(top, "unencrypted_regex: ^user$", "user: b, a: b"), want: warned(top)},
		"unencrypted_suffix":   {files: covering(top, "unencrypted_suffix: .pub", "key.pub: b")},
		"the default suffix":   {files: covering(top, "", "user_unencrypted: b")},
		"encrypted_suffix":     {files: covering(top, "encrypted_suffix: _key", "a_key: b"), want: warned(top)},
		"without that suffix":  {files: covering(top, "encrypted_suffix: _key", "user: b")},
		"without that comment": {files: covering(top, "encrypted_comment_regex: sops", "user: b")},
	})
}

// plaintextIn returns the findings of this rule alone, since the ciphertext here is not real.
func plaintextIn(t *testing.T, files fixture.Files) []string {
	return slices.DeleteFunc(linesOf(judge(t, files)), func(line string) bool {
		return !strings.HasSuffix(line, "[sops-plaintext]")
	})
}

func TestSOPSPlaintextAfterACRD(t *testing.T) {
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.test}\n"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: default}\nstringData: {a: b}\n"
	for _, separator := range []string{"---\n", "--- # next\n", "---\r\n"} {
		got := plaintextIn(t, app(crd+separator+secret, "").With(fixture.Files{".sops.yaml": "creation_rules: [{}]"}))
		if len(got) != 1 || !strings.HasPrefix(got[0], "app/all.yaml:8: ") {
			t.Errorf("after %q: got %q", separator, got)
		}
	}
}

func TestSOPSPlaintextInPart(t *testing.T) {
	const ciphertext = "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"
	secret := func(metadata string) string {
		return manifest("v1", "Secret", "login", "stringData:\n  password: "+ciphertext+"\n  token: plain # sops:enc\n"+
			"sops:\n  mac: "+ciphertext+"\n  "+metadata)
	}
	const data, password = "encrypted_regex: ^stringData$", "encrypted_regex: ^password$"
	for name, one := range map[string]struct {
		rule, metadata string
		isReported     bool
	}{
		"added by hand":              {data, data, true},
		"narrower than the rule":     {data, password, true},
		"chosen on the command line": {"", password, false},
		"marked by a comment":        {"encrypted_comment_regex: sops:enc", password, true},
		"spared by a comment":        {"unencrypted_comment_regex: sops:enc", password, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := app(secret(one.metadata), "decryption: {provider: sops}").
				With(fixture.Files{".sops.yaml": "creation_rules:\n- path_regex: app\n  " + one.rule})
			var want []string
			if one.isReported {
				want = []string{
					"app/all.yaml:7: warning: a Secret in app/all.yaml is only partly encrypted, but .sops.yaml " +
						"says to encrypt it [sops-plaintext]",
				}
			}
			if got := plaintextIn(t, files); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestSOPSPlaintextInAGenerator(t *testing.T) {
	const ciphertext = "ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]"
	const all, data = "path_regex: db", "encrypted_regex: '^(data|stringData)$'"
	for name, one := range map[string]struct {
		generator, input, file, text, rule string
		line                               string // of the finding, if there is one
	}{
		"envs":             {"secret", "envs: [db.env]", "db.env", "# a=b\r\nUSER=\r\nTOKEN=plain\r\n", all, "3"},
		"a whole file":     {"secret", "files: [key=db.pem]", "db.pem", "plain", data, "1"},
		"values":           {"secret", "files: [db.yaml]", "db.yaml", "auth:\n  token: plain\n", all, "2"},
		"other keys":       {"secret", "files: [db.yaml]", "db.yaml", "auth:\n  token: plain\n", data, ""},
		"another path":     {"secret", "envs: [db.env]", "db.env", "TOKEN=plain", "path_regex: sops", ""},
		"a variable":       {"secret", "envs: [db.env]", "db.env", "TOKEN=${TOKEN}", all, ""},
		"a ConfigMap's":    {"configMap", "envs: [db.env]", "db.env", "TOKEN=plain", all, ""},
		"encrypted envs":   {"secret", "envs: [db.env]", "db.env", "A=" + ciphertext + "\nsops_version=3.9.0", all, ""},
		"encrypted values": {"secret", "files: [db.yaml]", "db.yaml", "a: " + ciphertext + "\nsops: {a: b}", all, ""},
		"encrypted whole":  {"secret", "files: [db.pem]", "db.pem", `{"sops": {"mac": "` + ciphertext + `"}}`, all, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			generator := one.generator + "Generator: [{name: db, namespace: default, " + one.input + "}]"
			files := kustomized(manifest("v1", "Secret", "empty", ""), generator).
				With(fixture.Files{".sops.yaml": "creation_rules: [{" + one.rule + "}]", "app/" + one.file: one.text})
			var want []string
			if one.line != "" {
				want = []string{
					"app/" + one.file + ":" + one.line + ": warning: the secretGenerator input app/" + one.file +
						" is not encrypted, but .sops.yaml says to encrypt it [sops-plaintext]",
				}
			}
			if got := plaintextIn(t, files); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestSOPSPlaintextFollowsAFileThatTheArtifactLacks(t *testing.T) {
	store := engine.NewStore(nil, limit.Default())
	for _, value := range []string{"", "plain"} {
		files := kustomized(manifest("v1", "Secret", "login", "stringData: {a: '"+value+"'}"), "").
			With(fixture.Files{".sops.yaml": "creation_rules: [{}]", ".sourceignore": "app/all.yaml"})
		cluster, err := fixture.Start(t, store).Converge(files.Job())
		if err != nil {
			t.Fatal(err)
		}
		lines := linesOf(check.Run(cluster, trace.New(cluster), check.Options{}))
		if strings.Contains(strings.Join(lines, "\n"), "[sops-plaintext]") != (value != "") {
			t.Errorf("the value %q gives %q", value, lines)
		}
	}
}
