package preflux_test

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/preflux/preflux"
	"github.com/preflux/preflux/option"
)

// The password is a DNS label, so that it can be a name too.
const password = "zq7xkw93lmtvb5"

func secret(namespace, name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: %s}\nstringData: {%s}\n",
		name, namespace, data)
}

// everyString returns the texts in a value, also those in unexported fields.
func everyString(value reflect.Value) (texts []string) {
	switch value.Kind() {
	case reflect.String:
		return []string{value.String()}
	case reflect.Pointer, reflect.Interface:
		return everyString(value.Elem())
	case reflect.Struct:
		for _, field := range value.Fields() {
			texts = append(texts, everyString(field)...)
		}
	case reflect.Map:
		for key, field := range value.Seq2() {
			texts = slices.Concat(texts, everyString(key), everyString(field))
		}
	case reflect.Slice:
		if value.Type().Elem().Kind() == reflect.Uint8 {
			return []string{string(value.Bytes())}
		}
		for _, item := range value.Seq2() {
			texts = append(texts, everyString(item)...)
		}
	}
	return texts
}

// allResults returns every text that the library gives for a change, but for the
// objects of Render, which are what Flux applies.
func allResults(t *testing.T, before, after files, explained ...string) string {
	supplied := secret("flux-system", "vars", "WORD: "+password) + secret("default", "vars", fmt.Sprintf(
		`word: %s, values.yaml: "word: %[1]s\nencoded: %s\nmode: basic\nuser: postgres\nkeys: {%[1]s: x}"`,
		password, base64.StdEncoding.EncodeToString([]byte(password))))
	options := preflux.Options{
		Path: after.write(t, t.TempDir()), CacheDir: t.TempDir(), NoStrip: true,
		Supply:      []preflux.File{{Name: "supplied", Data: []byte(supplied)}},
		APIVersions: []string{"fluxcd.controlplane.io/v1"},
	}
	var results []any
	keep := func(result any, err error) { results = append(results, result, fmt.Sprint(err)) }
	keep(preflux.Test(t.Context(), options))
	keep(preflux.List(t.Context(), options))
	keep(preflux.Init(t.Context(), options))
	keep(must(preflux.Render(t.Context(), options)).Report, nil)
	plan := must(open(t, preflux.Config{Path: options.Path, NoCache: true, Supply: options.Supply}).
		Fix(t.Context(), option.Call{}))
	results = append(results, plan.Preview, plan.Left)
	for _, name := range append(explained, "cm/nothing") {
		for _, field := range []string{"", "data", "data.copy", "data.nothing", "spec"} {
			keep(preflux.Explain(t.Context(), options, name, field))
		}
	}
	options.PathOrig = before.write(t, t.TempDir())
	keep(preflux.Diff(t.Context(), options))
	options.Path, options.PathOrig = options.PathOrig, options.Path
	keep(preflux.Diff(t.Context(), options))
	return strings.Join(everyString(reflect.ValueOf(results)), "\n")
}

func TestNoResultHoldsASecret(t *testing.T) {
	const fromVars = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
	chart := func(data string) files {
		return files{
			"app/release.yaml": release("app", localChart, "") +
				"  valuesFrom: [{kind: Secret, name: vars}]\n",
			"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
			"charts/app/templates/out.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:\n  " +
				data + "\n",
		}
	}
	written := secret("default", "login", "url: 'db://app:"+password+"@host'")
	for name, edit := range map[string]files{
		"a chart's own Secret that does not parse": chart("a: b\n" + secret("default", "login", "word: *"+password)),
		"a patch in one quoted string": {
			"app/out.yaml": kustomization("site", "./leaf",
				"patches: [{patch: "+strconv.Quote(secret("default", "absent", "word: "+password))+"}]"),
		},
		"a variable":      {"app/out.yaml": configMap("default", "out", "copy: 'a-${WORD}'")},
		"a refused field": {"app/out.yaml": deployment("out", "x") + "  strategy: {type: '${WORD}'}\n"},
		"an image":        {"app/out.yaml": deployment("out", "registry/${WORD}:1")},
		"a key":           {"app/out.yaml": configMap("default", "out", "'${WORD}': 1")},
		"a namespace":     {"app/out.yaml": configMap("'${WORD}'", "out", "")},
		"a unit's name": {
			"app/out.yaml": kustomization("'site-${WORD}'", "./leaf", "dependsOn: [{name: '${WORD}'}]"),
		},
		"a unit's path": {"app/out.yaml": kustomization("site", "'./${WORD}'", "")},
		"a health check": {
			"app/out.yaml": kustomization("site", "./leaf", "healthChecks: [{kind: Deployment, name: '${WORD}'}]"),
		},
		"a chart's version": {
			"app/out.yaml": release("app",
				"{chart: a, version: '${WORD}', sourceRef: {kind: HelmRepository, name: '${WORD}'}}", ""),
		},
		"a ConfigMap of variables": {
			"app/out.yaml": configMap("flux-system", "relay", "AGAIN: '${WORD}'") +
				kustomization("site", "./leaf", "postBuild: {substituteFrom: [{kind: ConfigMap, name: relay}]}"),
			"leaf/out.yaml": configMap("default", "out", "copy: '${AGAIN:2}'"),
		},
		"a parent's patch": {
			"app/out.yaml": kustomization("site", "./leaf",
				"commonMetadata: {labels: {a: '${WORD}'}}\n  images: [{name: x, newName: '${WORD}'}]"),
			"leaf/out.yaml": deployment("out", "x"),
		},
		"a replacement": {
			"app/out.yaml": written + configMap("default", "out", "copy: x"),
			"app/kustomization.yaml": `resources: [out.yaml]
replacements:
  - source: {kind: Secret, fieldPath: stringData.url, options: {delimiter: ":", index: 2}}
    targets: [{select: {kind: ConfigMap}, fieldPaths: [data.copy]}]
`,
		},
		"a broken Secret": {
			"app/out.yaml":           secret("default", "login", "a: !!int "+password),
			"app/kustomization.yaml": "resources: [out.yaml]\nnamespace: default",
		},
		"a ResourceSet's template": {
			"app/out.yaml": "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: set, " +
				"namespace: default}\nspec:\n  resourcesTemplate: " + strconv.Quote(written),
		},
		"a chart's encoding":  chart("copy: {{ b32enc .Values.word }}"),
		"a chart's decoding":  chart("copy: {{ b64dec .Values.encoded | quote }}"),
		"a chart's condition": chart(`copy: a{{ if eq .Values.mode "basic" }}{{ b32enc .Values.word }}{{ end }}`),
		"a chart's keys":      chart("{{ toYaml .Values.keys }}"),
		"a chart's failure":   chart("{{ fail (b32enc .Values.word) }}"),
		"a chart's bad key":   chart("a: {{ range .Values.keys }}{{ . }}: b{{ end }}"),
		"a chart's lookup":    chart(`copy: {{ (lookup "v1" "Secret" "default" "vars").data.word | b64dec | b32enc }}`),
		"a chart's checksum":  chart("copy: {{ sha256sum .Values.word }}"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			before := files{
				".preflux.yaml":    "path: cluster\n",
				"cluster/app.yaml": kustomization("app", "./app", fromVars),
				"app/first.yaml":   configMap("default", "first", ""),
				"leaf/leaf.yaml":   configMap("default", "leaf", ""),
			}
			after := maps.Clone(before)
			maps.Copy(after, edit)
			shown := strings.ToLower(allResults(t, before, after, "cm/out", "cm/leaf", "deploy/out", "ks/site",
				"hr/app", "ResourceSet/set"))
			if !strings.Contains(shown, "***") && !strings.Contains(shown, "kustomize fails") {
				t.Errorf("nothing is hidden, so the secret may not have gone anywhere:\n%s", shown)
			}
			for _, form := range []string{
				password[2:10], base32.StdEncoding.EncodeToString([]byte(password))[:12],
				fmt.Sprintf("%x", sha256.Sum256([]byte(password)))[:12],
			} {
				for line := range strings.Lines(shown) {
					if strings.Contains(line, strings.ToLower(form)) {
						t.Errorf("%s is shown in %s", form, line)
					}
				}
			}
		})
	}
}

func TestTextThatEqualsASecretIsShown(t *testing.T) {
	at := func(version string) files {
		return files{
			".preflux.yaml": "path: cluster\n",
			"cluster/release.yaml": release("postgres", localChart, "") +
				"  valuesFrom: [{kind: Secret, name: vars}]\n",
			"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
			"charts/app/templates/db.yaml": deployment("db", "postgres:"+version) +
				configMap("default", "out", "copy: '{{ .Values.user }}'"),
		}
	}
	shown := allResults(t, at("16.1"), at("17.1"), "cm/out")
	for _, want := range []string{"\npostgres:17.1\n", "\nHelmRelease/default/postgres\n", `"***"`} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not shown in:\n%s", want, shown)
		}
	}
}

func TestARandomSecretIsAPlaceholder(t *testing.T) {
	repository := files{
		".preflux.yaml":         "path: cluster\n",
		"cluster/release.yaml":  release("app", localChart, ""),
		"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"charts/app/templates/all.yaml": secret("default", "random", "a: '{{ randAlpha 9 }}'") +
			secret("default", "key", "a: {{ (genCA `ca` 1).Key | quote }}") + secret("default", "fixed", "a: b"),
	}
	options := preflux.Options{
		Path: repository.write(t, t.TempDir()), NoCache: true, ShowSecrets: true, Select: preflux.Selector{Name: "app"},
	}
	unit := must(preflux.Render(t.Context(), options)).Units[0]
	if len(unit.Objects) != 1 || unit.Objects[0].Name != "fixed" || len(unit.Withheld) != 2 {
		t.Errorf("got %d objects, and %v withheld", len(unit.Objects), unit.Withheld)
	}
	options.AllowUnknown = true
	if unit := must(preflux.Render(t.Context(), options)).Units[0]; len(unit.Objects) != 3 || !unit.Unsteady {
		t.Errorf("got %d objects, and Unsteady is %t", len(unit.Objects), unit.Unsteady)
	}
}

// A parent puts the secret into a patch of its child, which then substitutes in it.
func TestAnExpressionInsideASecretIsHidden(t *testing.T) {
	const patching = "patches: [{target: {name: out}, patch: '- {op: add, path: /data/copy, value: \"${WORD}\"}'}]"
	for _, form := range []string{"a${%s}b", "a${%s.x}b", "a${%s:=c}b"} {
		for _, variables := range []string{"substitute: {A: b}", "substituteFrom: [{kind: Secret, name: unknown}]"} {
			repository := files{
				"cluster/app.yaml": kustomization("app", "./app",
					"postBuild: {substituteFrom: [{kind: Secret, name: login}]}") +
					secret("flux-system", "login", "WORD: '"+fmt.Sprintf(form, password)+"'"),
				"app/leaf.yaml": kustomization("leaf", "./leaf", patching+"\n  postBuild: {"+variables+"}"),
				"leaf/out.yaml": configMap("default", "out", "a: '${A}'"),
			}
			shown := allResults(t, repository, repository, "cm/out")
			if at := strings.Index(shown, password); at >= 0 {
				t.Errorf("%s with %s shows: %s", form, variables, shown[max(at-80, 0):at+len(password)])
			}
		}
	}
}
