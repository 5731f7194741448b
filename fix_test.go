package preflux_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

const (
	substituting = "postBuild: {substitute: {TAG: '1.10', FLAG: 'no', COUNT: '2'}}"
	script       = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: script, namespace: default}\n" +
		"data:\n  run.sh: |\n    DIR=/data\n    rm -r ${DIR}/old\n"
)

const copyOfApp = `apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: copy, namespace: flux-system}
spec:
  sources: [{alias: repo, kind: GitRepository, name: flux-system}]
  artifacts: [{name: copy, copy: [{from: "@repo/app/**", to: "@artifact/"}]}]
`

func withChart(template, values string) files {
	return files{
		"app/release.yaml":              release("app", localChart, values),
		"charts/app/Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"charts/app/templates/all.yaml": configMap("default", "out", template),
	}
}

func planFix(t *testing.T, more files) *result.FixPlan {
	f := files{".preflux.yaml": "", "clusters/a/app.yaml": kustomization("app", "./app", substituting)}
	maps.Copy(f, more)
	dir := filepath.Join(f.write(t, t.TempDir()), "clusters", "a")
	return must(open(t, preflux.Config{Path: dir, NoCache: true}).Fix(t.Context(), option.Call{}))
}

func TestFixKeepsAnEditOnlyIfNothingElseChanges(t *testing.T) {
	plain := func(more string) string { return kustomization("plain", "./app", more) }
	for name, test := range map[string]struct {
		files files
		want  string // in the edited file, or "" if there is to be no edit
	}{
		"a script":         {files{"app/script.yaml": script}, "$${DIR}"},
		"another cluster":  {files{"app/script.yaml": script, "clusters/b/app.yaml": plain("")}, ""},
		"the same in both": {files{"app/script.yaml": script, "clusters/b/app.yaml": plain(substituting)}, "$${DIR}"},
		"a suspended unit": {files{"app/script.yaml": script, "clusters/b/app.yaml": plain("suspend: true")}, ""},
		"a unit that fails": {
			files{"app/script.yaml": script, "clusters/b/app.yaml": plain("components: [absent]")}, "",
		},
		"a unit that fails on a copy": {files{"app/script.yaml": script,
			"clusters/b/app.yaml": copyOfApp + strings.Replace(
				kustomization("copy", "./", "components: [absent]"), "GitRepository, name: flux-system",
				"ExternalArtifact, name: copy", 1)}, ""},
		"an anchor": {files{
			"app/config.yaml": strings.Replace(release("app", localChart, "size: *n"), "default}",
				`default, labels: {size: &n "${COUNT}"}}`, 1),
		}, ""},
		"the second value of a line": {
			withChart(`a: "{{ .Values.tag }}"`, `image: "app:${TAG}", tag: "${TAG}"`),
			`"app:${TAG}", tag: "${quote:='}${TAG}`,
		},
		"a chart that prints the value": {
			withChart(`a: {{ toYaml .Values | quote }}`, `tag: "${TAG}"`), "${quote:='}",
		},
		"a chart that tests the value": {
			withChart(`a: {{ if .Values.flag }}x{{ else }}z{{ end }}`, `flag: "${FLAG}"`), "",
		},
		"an encrypted file": {
			files{"app/script.yaml": script + "# ENC[AES256_GCM,data:,type:comment]\n"}, "",
		},
		"an object that gains a default": {files{"app/web.yaml": deployment("web", `"${TAG}"`)}, "${quote:='}"},
		"a Secret": {files{
			"app/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: " +
				"default}\nstringData:\n  a: ${TAG}\n  b: c\n",
		}, "${quote:='}"},
		"a generated name": {files{
			"app/kustomization.yaml": "namespace: default\nconfigMapGenerator: [{name: run, files: [run.sh]}]\n",
			"app/run.sh":             "DIR=/data\nrm -r ${DIR}/old\n",
		}, "$${DIR}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan, after := planFix(t, test.files), ""
			for _, edit := range plan.Edits {
				after += edit.After
			}
			if !strings.Contains(after, test.want) || test.want == "" && after != "" {
				t.Errorf("want %q, got the edits:\n%s\nand left:\n%s", test.want, after, printed(plan.Left))
			}
			if test.want == "" && !strings.Contains(printed(plan.Left), "fixable") {
				t.Errorf("there was nothing to fix:\n%s", printed(plan.Left))
			}
		})
	}
}

func TestFixShowsNoSecret(t *testing.T) {
	const secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: default}\n"
	for name, f := range map[string]files{
		"beside the edit": {"app/all.yaml": script + secret + "stringData: {a: hunter2}\n"},
		"on its line":     {"app/all.yaml": secret + "stringData: {a: hunter2, b: '${TAG}'}\n"},
		"in a patch": {
			"app/kustomization.yaml": "resources: [s.yaml]\npatches: [{path: p.yaml, target: {name: s}}]\n",
			"app/s.yaml":             secret,
			"app/p.yaml": "kind: Any\nmetadata:\n  name: s\n  annotations:\n    a: ${TAG}\ndata: {a: " +
				"hunter2A}\n",
		},
		"in a variable": {
			"clusters/a/app.yaml": kustomization("outer", "./outer", substituting),
			"outer/app.yaml": kustomization("app", "./app",
				"postBuild:\n    substitute:\n      PASS: hunter2\n      TAG: ${TAG}"),
			"app/s.yaml": secret + "stringData: {a: '${PASS}'}\n",
		},
	} {
		plan := planFix(t, f)
		if len(plan.Preview) != 1 {
			t.Fatalf("%s: got %d edits:\n%s", name, len(plan.Preview), printed(plan.Left))
		}
		if shown := plan.Preview[0]; strings.Contains(shown.Before+shown.After, "hunter2") ||
			shown.Before == shown.After {
			t.Errorf("%s: shown are\n%s\n%s", name, shown.Before, shown.After)
		}
	}
}

func TestApplyKeepsLinksAndSaysWhatItChanged(t *testing.T) {
	dir := files{"a": "one"}.write(t, t.TempDir())
	at := func(name string) string { return filepath.Join(dir, name) }
	if os.Link(at("a"), at("hard")) != nil || os.Symlink("nowhere", at("soft")) != nil {
		t.Skip("there are no links here")
	}
	must(0, preflux.Apply([]preflux.Edit{{Root: dir, File: "a", Before: "one", After: "three"}}))
	if got := must(os.ReadFile(at("hard"))); string(got) != "three" {
		t.Errorf("the hard link has %q", got)
	}
	if err := preflux.Apply([]preflux.Edit{{Root: dir, File: "soft", After: "new"}}); err == nil {
		t.Error("a symbolic link is written")
	}
	err := preflux.Apply([]preflux.Edit{
		{Root: dir, File: "first", After: "new"}, {Root: dir, File: "no/directory", After: "new"},
	})
	if err == nil || !strings.HasSuffix(err.Error(), "changed: first") {
		t.Errorf("got %v", err)
	}
}
