package check_test

import (
	"testing"

	"github.com/preflux/preflux/internal/fixture"
)

// The recordings are patch-unmatched-typo and quiet-blanket-patch.
func TestPatchUnmatched(t *testing.T) {
	patches := func(target string) string {
		return "patches: [{target: {" + target + "}, patch: '- {op: remove, path: /data}'}]"
	}
	patched := func(target string) fixture.Files { return kustomized(web("a: b"), patches(target)) }
	expect(t, map[string]example{
		"a misspelt name": {files: patched("kind: ConfigMap, name: wbe"), want: []string{
			"app/kustomization.yaml:2: warning: this patch does nothing: its target, the ConfigMap wbe, is not in " +
				"the build [patch-unmatched]",
		}},
		"the right name":            {files: patched("kind: ConfigMap, name: web")},
		"a kind alone":              {files: patched("kind: Deployment")},
		"one of Flux's controllers": {files: patched("name: helm-controller")},
		"a post-renderer": {
			files: released(web("a: b"), "postRenderers: [{kustomize: {"+patches("name: wbe")+"}}]"),
			want: []string{
				"cluster/web.yaml:9: warning: this patch does nothing: chart web renders no object wbe " +
					"[patch-unmatched]",
			},
		},
	})
}

func TestFollowingAPatchHint(t *testing.T) {
	patches := func(target string) string {
		return "patches: [{target: {" + target + "}, patch: '- {op: add, path: /metadata/labels, value: {a: b}}'}]"
	}
	postRendered := func(template, target string) fixture.Files {
		return released(template, "postRenderers: [{kustomize: {"+patches(target)+"}}]")
	}
	const there = "there is ConfigMap/default/web: "
	const unplaced = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}"
	follow(t, map[string]advice{
		"a prefix and a suffix": {
			kustomized(web("a: b"), "namePrefix: a-\nnameSuffix: -z\n"+patches("name: a-web-z")),
			"write name: web, since namePrefix and nameSuffix are added after the patch", "a-web-z", "web",
		},
		"a version": {
			kustomized(web("a: b"), patches("name: web, version: v2")),
			there + "correct or remove the target's version", "v2", "v1",
		},
		"a namespace that comes later": {
			kustomized(elsewhere(web("a: b")), "namespace: default\n"+patches("name: web, namespace: default")),
			there + "remove namespace from the target, because the object gets that namespace only after the patch",
			"name: web, namespace: default", "name: web",
		},
		"a kind": {
			kustomized(statefulSet(""), patches("kind: Deployment, name: db")),
			"did you mean kind: StatefulSet?", "Deployment", "StatefulSet",
		},
		"a post-renderer's kind": {
			postRendered(statefulSet(""), "kind: Deployment, name: db"),
			"did you mean StatefulSet?", "Deployment", "StatefulSet",
		},
		"a post-renderer with the Service's name": {
			postRendered(statefulSet("")+service("db-main", "db", "80"), "kind: StatefulSet, name: db-main"),
			"did you mean db?", "StatefulSet, name: db-main", "StatefulSet, name: db",
		},
		"a post-renderer's namespace": {
			released(unplaced, "targetNamespace: kube-public\n  postRenderers: [{kustomize: {"+
				patches("name: web, namespace: kube-public")+"}}]"),
			"remove namespace from the target, because Helm sets it only after the post-renderers",
			", namespace: kube-public", "",
		},
	})
	renamed := func(target string) example {
		return example{files: app("", patches(target)).With(fixture.Files{
			"app/kustomization.yaml":  "resources: [../base]\n",
			"base/kustomization.yaml": "resources: [web.yaml]\nnamePrefix: a-\nnameSuffix: -z\n",
			"base/web.yaml":           web("a: b"),
		})}
	}
	expect(t, map[string]example{
		"the name before a base's prefix": renamed("name: web"),
		"the name after it":               renamed("name: a-web-z"),
		"a hook that does not run now":    {files: postRendered(migration("pre-upgrade"), "kind: Job, name: migrate")},
	})
}
