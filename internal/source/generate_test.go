package source

import (
	"testing"

	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/testserver"
)

// No recording has an ArtifactGenerator. What is expected here follows
// internal/builder in source-watcher v2.2.

func generate(spec string, repo files) ([]Generated, error) {
	generator := withSpec[swapi.ArtifactGenerator](spec)
	generator.Namespace = "apps"
	return Generate(generator, map[string]*Artifact{"repo": FromTree(treeOf(repo), "main@sha1:abc")}, limit.Limits{})
}

func TestGeneratorCopies(t *testing.T) {
	repo := files{
		"app/a.yaml": "a", "app/doc.md": "doc", "app/sub/b.yaml": "b", "app/sub/deep/c.yaml": "c",
		"values/base.yaml":  "image: {name: web, tag: v1}\nports: [1, 2]\n",
		"values/prod.yaml":  "image: {tag: v2}\n---\nports: [3]\n",
		"dist/app.tgz":      string(testserver.Archive("", files{"x/y.yaml": "y"})),
		"dist/up.tar.gz":    string(testserver.Archive("../", files{"y": ""})),
		"odd/.sourceignore": "*.yaml", "odd/logo.png": "", "odd/.sops.yaml": "", "odd/.gitignore": "",
		"odd/a.yaml": "a",
	}
	w := newWorld(t)
	copies := func(operations string) outcome {
		made, err := generate("artifacts: [{name: out, copy: ["+operations+"]}]", repo)
		if err != nil {
			return w.outcome(nil, err)
		}
		return w.outcome(made[0].Artifact, nil)
	}
	for operations, want := range map[string]files{
		`{from: "@repo/app/a.yaml", to: "@artifact/b.yaml"}`:   {"b.yaml": "a"},
		`{from: "@repo/app/a.yaml", to: "@artifact/in/"}`:      {"in/a.yaml": "a"},
		`{from: "@repo/app/sub/", to: "@artifact/in"}`:         {"in/sub/b.yaml": "b", "in/sub/deep/c.yaml": "c"},
		`{from: "@repo/app/sub/**", to: "@artifact/"}`:         {"b.yaml": "b", "deep/c.yaml": "c"},
		`{from: "@repo/app/*.yaml", to: "@artifact/in/"}`:      {"in/app/a.yaml": "a"},
		`{from: "@repo/app/**/*.yaml", to: "@artifact/"}`:      {"app/sub/b.yaml": "b"},
		`{from: "@repo/odd/**", to: "@artifact/"}`:             {".sourceignore": "*.yaml", "a.yaml": "a"},
		`{from: "@repo/no", to: "@artifact/", optional: true}`: {},

		`{from: "@repo/app/**", to: "@artifact/", exclude: ["*.md", "sub/deep"]}`: {"a.yaml": "a",
			"sub/b.yaml": "b"},
		`{from: "@repo/**/app.tgz", to: "@artifact/in", strategy: Extract}`:                            {"in/x/y.yaml": "y"},
		`{from: "@repo/app/a.yaml", to: "@artifact/f"}, {from: "@repo/app/doc.md", to: "@artifact/f"}`: {"f": "doc"},
		`{from: "@repo/values/base.yaml", to: "@artifact/v"}, {from: "@repo/values/prod.yaml", to: "@artifact/v", strategy: Merge}`: {
			"v": "image:\n  name: web\n  tag: v2\nports:\n- 3\n",
		},
	} {
		t.Log(operations)
		copies(operations).has(want)
	}
	for operations, want := range (files{
		`{from: "@repo/no", to: "@artifact/"}`:                                "has no no",
		`{from: "@repo/*.json", to: "@artifact/"}`:                            "nothing matches",
		`{from: "@other/**", to: "@artifact/"}`:                               "alias @other",
		`{from: "@repo/../app", to: "@artifact/"}`:                            "has no ../app",
		`{from: "@repo/app", to: "@artifact/../up"}`:                          "outside",
		`{from: "@repo/app", to: "@artifact/", strategy: Extract}`:            ".tar.gz",
		`{from: "@repo/dist/up.tar.gz", to: "@artifact/", strategy: Extract}`: "outside",
	}) {
		copies(operations).fails("spec.artifacts.0.copy.0.from", want)
	}
	if from, name := copies(`{from: "@repo/app/sub/**", to: "@artifact/"}`).
		Origin("b.yaml"); from.Revision != "main@sha1:abc" || name != "app/sub/b.yaml" {
		t.Errorf("the origin is %s at %s", name, from.Revision)
	}
}

func TestGeneratorPathPattern(t *testing.T) {
	const spec = `pathPattern: "@repo/apps/{app}/envs/{env}", artifacts: [{name: "{app}-{env}", copy: [{from: "@repo/apps/{app}/envs/{env}/**", to: "@artifact/"}]}]`
	w := newWorld(t)
	repo := files{
		"apps/Web/envs/dev/a": "dev", "apps/Web/envs/prod/a": "prod", "apps/Web/envs/file": "", "apps/db/a": "",
	}
	made := must(generate(spec, repo))
	equal(t, 2, len(made))
	for i, env := range []string{"dev", "prod"} {
		equal(t, "apps/web-"+env, made[i].Namespace+"/"+made[i].Name)
		equal(t, files{"app": "web", "env": env}, made[i].Labels)
		w.outcome(made[i].Artifact, nil).has(files{"a": env})
	}

	repo["apps/Web/envs/prod/a"] = "changed"
	changed := must(generate(spec, repo))
	if changed[0].Artifact.Revision != made[0].Artifact.Revision ||
		changed[1].Artifact.Revision == made[1].Artifact.Revision {
		t.Error("a revision must change exactly when the artifact's own files do")
	}
	own := must(generate(`artifacts: [{name: a, revision: "@repo", copy: [{from: "@repo/**", to: "@artifact/"}]}]`,
		repo))
	equal(t, "main@sha1:abc", own[0].Artifact.Revision)

	repo["apps/web/envs/dev/a"] = ""
	_, err := generate(spec, repo)
	w.outcome(nil, err).fails("spec.artifacts.0.name", "two artifacts are named web-dev")
}

func TestGeneratorRepeatsNoAlias(t *testing.T) {
	_, err := generate("sources: [{alias: repo, name: a}, {alias: repo, name: b}]", nil)
	newWorld(t).outcome(nil, err).fails("spec.sources.1.alias", "two sources")
}
