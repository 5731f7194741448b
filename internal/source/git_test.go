package source

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/testserver"
)

const appGit = `url: "http://git.test/app.git", `

// newGit serves a directory of repositories at http://git.test, and makes app.git there.
func newGit(t testing.TB) (w *world, root string, app *testserver.Repository) {
	w, root = newWorld(t), t.TempDir()
	w.HTTP("git.test:80", testserver.Git(root))
	return w, root, testserver.NewRepository(t, filepath.Join(root, "app.git"))
}

func TestGitReferences(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	commits := files{}
	for _, name := range []string{"untagged", "v1.0.0", "1.2.0", "v1.10.0", "v2.0.0-rc.1", "3.0", "main"} {
		commits[name] = app.Commit(files{"a": name})
		if name != "untagged" && name != "main" {
			app.Git("tag", name, "--message=annotated")
		}
	}
	app.Git("tag", "light", commits["1.2.0"])
	app.Git("branch", "master", commits["v1.0.0"])
	app.Git("update-ref", "refs/pull/7/head", commits["3.0"])
	for ref, want := range map[string][2]string{
		"":                               {"master@", "v1.0.0"},
		"branch: main":                   {"main@", "main"},
		"tag: v1.0.0, branch: main":      {"v1.0.0@", "v1.0.0"},
		"tag: light, semver: '*'":        {"light@", "1.2.0"},
		"semver: '*'":                    {"v1.10.0@", "v1.10.0"},
		"semver: ~1.2":                   {"1.2.0@", "1.2.0"},
		"semver: '>=1.0.0-0'":            {"v2.0.0-rc.1@", "v2.0.0-rc.1"},
		"name: refs/pull/7/head, tag: x": {"refs/pull/7/head@", "3.0"},
		"name: refs/tags/v1.0.0":         {"refs/tags/v1.0.0@", "v1.0.0"},
		"commit: " + commits["untagged"]: {"", "untagged"},
		"branch: main, commit: " + commits["1.2.0"]: {"main@", "1.2.0"},
	} {
		w.run().git(appGit + "ref: {" + ref + "}").has(files{"a": want[1]}).at(want[0] + "sha1:" + commits[want[1]])
	}
	absent := strings.Repeat("ab", 20)
	for range 2 {
		r := w.run()
		r.git(appGit+"ref: {branch: mian}").fails("spec.ref.branch", "no branch mian", "nearest branch is main")
		r.git(appGit+"ref: {tag: v1.10.1}").fails("spec.ref.tag", "nearest tag is v1.10.0")
		r.git(appGit+"ref: {semver: 3.x}").fails("spec.ref.semver", "no version that matches 3.x")
		r.git(appGit+"ref: {semver: newest}").fails("spec.ref.semver", "neither a version nor a range")
		r.git(appGit+"ref: {commit: abcdef0}").fails("spec.ref.commit", "40 hexadecimal")
		r.git(appGit+"ref: {commit: "+absent+"}").fails("spec.ref.commit", absent)
		r.git(`url: "http://git.test/other.git"`).fails("spec.url", "404")
		r.git(`url: "file://`+filepath.ToSlash(app.Dir)+`"`).fails("spec.url", "must be https://")
		// As the forges do, let any commit be asked for.
		app.Git("config", "uploadpack.allowAnySHA1InWant", "true")
		w.Cache = nil
		w.run().git(appGit + "ref: {commit: " + commits["untagged"] + "}").has(files{"a": "untagged"})
	}
}

func TestGitRepositoryThatIsEmptyOrNone(t *testing.T) {
	t.Parallel()
	w, _, _ := newGit(t)
	w.HTTP("site.test:80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("<html>"))
	}))
	w.run().git(appGit).fails("spec.ref.branch", "no branch master")
	w.run().git(`url: "http://site.test/app"`).fails("spec.url", "not a Git repository")
}

func TestGitResolvesDeltas(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	want, text := files{"empty": ""}, ""
	for i := range 60 {
		text += strings.Repeat(fmt.Sprintln("line", i), 20)
		want[fmt.Sprintf("d%d/f%d.yaml", i%7, i)] = text
	}
	app.Commit(want)
	app.Git("repack", "-adq")
	made := w.requestsOf(func() { w.run().git(appGit + "ref: {branch: main}").has(want) })
	equal(t, []string{"git.test/app.git/info/refs", "git.test/app.git/git-upload-pack"}, made)
}

func TestGitLeavesOutWhatFluxDoes(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	if err := os.Symlink("a.yaml", filepath.Join(app.Dir, "link.yaml")); err != nil {
		t.Skip(err)
	}
	app.Git("add", "link.yaml")
	app.Commit(files{"a.yaml": "a", "logo.png": "png", ".gitignore": "a.yaml", "app/b.yaml": "b", "apps/c.yaml": "c"})
	const main = appGit + "ref: {branch: main}, "
	r := w.run()
	all := r.git(main).has(files{"a.yaml": "a", "app/b.yaml": "b", "apps/c.yaml": "c"})
	some := r.git(main + "ignore: /app*").has(files{"a.yaml": "a", "logo.png": "png"})
	if all.Digest() == some.Digest() {
		t.Error("different files have the same digest")
	}
	r.git(main + "sparseCheckout: [./apps]").has(files{"apps/c.yaml": "c"})
	r.git(main + "sparseCheckout: [app]").has(files{"app/b.yaml": "b", "apps/c.yaml": "c"})
	for range 2 { // A failure is not remembered as a success.
		w.run().git(main+"sparseCheckout: [app, nothing]").fails("spec.sparseCheckout.1", "nothing")
	}
}

func TestGitInclude(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	app.Commit(files{"own/a": "a"})
	library := FromTree(treeOf(files{"base/b": "b", "base/x.png": "", "c": "c"}), "")
	include := func(paths string, library *Artifact) outcome {
		return w.run().git(appGit+"ref: {branch: main}, include: [{repository: {name: lib}, "+paths+"}]", library)
	}
	include("", library).has(files{"own/a": "a", "lib/base/b": "b", "lib/c": "c"})
	include("fromPath: c, toPath: own/d", library).has(files{"own/a": "a", "own/d": "c"})
	got := include("fromPath: ./base, toPath: own/deep/er", library).has(files{"own/a": "a", "own/deep/er/b": "b"})
	if from, name := got.Origin("own/deep/er/b"); from != library || name != "base/b" {
		t.Errorf("the origin is %s", name)
	}
	changed := include("fromPath: ./base, toPath: own/deep/er", FromTree(treeOf(files{"base/b": "new"}), ""))
	if changed.Digest() == got.Digest() {
		t.Error("the digest misses a change in what is included")
	}
	include("toPath: own", library).fails("spec.include.0.toPath", "own already exists")
	include("fromPath: nothing", library).fails("spec.include.0.fromPath", "no nothing")
}

func addSubmodule(parent *testserver.Repository, path, url, commit string) {
	parent.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	parent.Commit(files{".gitmodules": fmt.Sprintf("[submodule \"s\"]\n\tpath = %s\n\turl = %s\n", path, url)})
}

func TestGitSubmodules(t *testing.T) {
	t.Parallel()
	w, root, app := newGit(t)
	w.HTTP("private.test:80", testserver.BasicAuth("me", password, testserver.Git(root)))
	leaf := testserver.NewRepository(t, filepath.Join(root, "leaf.git"))
	library := testserver.NewRepository(t, filepath.Join(root, "lib.git"))
	pinned := leaf.Commit(files{"c": "pinned"})
	leaf.Commit(files{"c": "later"})
	addSubmodule(library, "leaf", "http://git.test/leaf.git", pinned)
	addSubmodule(app, "vendor/lib", "../lib.git", library.Commit(files{"b": "b"}))
	app.Commit(files{"a": "a"})

	w.secrets["login"] = files{"username": "me", "password": password}
	const private = `url: "http://private.test/app.git", ref: {branch: main}, secretRef: {name: login}, `
	w.run().git(private).has(files{"a": "a"})
	w.run().git(private + "recurseSubmodules: true").has(files{
		"a": "a", "vendor/lib/b": "b", "vendor/lib/leaf/c": "pinned",
	})
	w.wantNoCredentialAt("git.test")

	// The cache is no way round a host that is not allowed.
	w.AllowHost = func(host string) bool { return host == "private.test" }
	w.run().git(private+"recurseSubmodules: true").unreachable("git.test", "may not contact")

	w.AllowHost = nil
	addSubmodule(app, "vendor/lib", "file://"+filepath.ToSlash(leaf.Dir), pinned)
	w.run().git(appGit+"ref: {branch: main}, recurseSubmodules: true").
		fails("spec.recurseSubmodules", "vendor/lib", "must be https://")
}

func TestGitLimits(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	app.Commit(files{"zeros": strings.Repeat("0", 1<<20)})
	w.Limits = limit.Limits{ArchiveSize: 64 << 10}
	w.run().git(appGit + "ref: {branch: main}").pastLimit("--max-archive-size")
	w.Limits = limit.Limits{FileSize: 64 << 10}
	if err := w.run().git(appGit + "ref: {branch: main}").err; !errors.As(err, new(*limit.Error)) ||
		!strings.Contains(err.Error(), "zeros") {
		t.Errorf("got %v", err)
	}
}

func TestRemoteBase(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	first := app.Commit(files{"base/a": "first"})
	app.Git("tag", "v1", "--message=annotated")
	for link, target := range (files{
		"inside": "base", "chained": "inside/a", "outside": "../..", "absolute": app.Dir, "loop": ".",
	}) {
		if err := os.Symlink(target, filepath.Join(app.Dir, link)); err != nil {
			t.Skip(err)
		}
		app.Git("add", link)
	}
	app.Commit(files{"base/a": "second", "logo.png": "kept"})
	w.run().base("http://git.test/app.git//base").has(files{
		"base/a": "second", "inside/a": "second", "chained": "second", "logo.png": "kept",
	})
	for _, query := range []string{"ref=v1", "version=v1", "ref=refs/tags/v1", "ref=" + first} {
		w.run().base("http://git.test/app.git//base?" + query).has(files{"base/a": "first"}).at("sha1:" + first)
	}
	w.run().base("http://git.test/app.git//base?ref=mian").fails("", "no tag or branch mian", "main")
	w.run().base("file://"+filepath.ToSlash(app.Dir)+"//base").fails("", "must be https://")
}

func TestParseRemoteBase(t *testing.T) {
	for ref, want := range (files{
		"github.com/org/repo/deploy/base?ref=v1":             "https://github.com/org/repo deploy/base v1",
		"https://github.com/org/repo//deploy?version=v1":     "https://github.com/org/repo deploy v1",
		"git::https://git.test/group/sub/repo.git/deploy":    "https://git.test/group/sub/repo.git deploy HEAD",
		"git@github.com:org/repo.git//deploy":                "ssh://git@github.com/org/repo.git deploy HEAD",
		"ssh://git@git.test:2222/org/repo//a?ref=feature/x":  "ssh://git@git.test:2222/org/repo a feature/x",
		"https://dev.azure.com/org/project/_git/repo/deploy": "https://dev.azure.com/org/project/_git/repo deploy HEAD",
		"https://git.test/org/repo":                          "https://git.test/org/repo . HEAD",
		"https://git.test/org/repo//../up":                   "",
		"../base":                                            "",
		"git.test/org/repo":                                  "",
		"apps/web.yaml":                                      "",
	}) {
		var got string
		if base, is := parseRemoteBase(ref); is {
			got = fromSCP(base.url) + " " + base.dir + " " + base.ref
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", ref, got, want)
		}
	}
}

func TestGitCommitMustBeOnABranch(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	old := app.Commit(content)
	app.Commit(files{"a": "new"})
	aside := func(ref string) string {
		commit := app.Git("commit-tree", "-p", old, "-m", ref, old+"^{tree}")
		app.Git("update-ref", ref, commit)
		return commit
	}
	pulled, tagged, branched := aside("refs/pull/1/head"), aside("refs/tags/v1"), aside("refs/heads/topic")
	for _, allowed := range []string{"false", "true"} {
		app.Git("config", "uploadpack.allowFilter", allowed)
		app.Git("config", "uploadpack.allowAnySHA1InWant", allowed)
		r := w.run()
		r.git(appGit + "ref: {tag: v1}").has(content) // That the cache has a commit proves nothing.
		r.git(appGit+"ref: {commit: "+tagged+"}").fails("spec.ref.commit", "no branch")
		r.git(appGit+"ref: {commit: "+pulled+"}").fails("spec.ref.commit", "no branch")
		r.git(appGit+"ref: {name: refs/pull/1/head}").fails("spec.ref.name", "no branch")
		r.git(appGit+"ref: {branch: main, commit: "+branched+"}").fails("spec.ref.commit", "branch main")
		r.git(appGit + "ref: {commit: " + branched + "}").has(content)
		r.git(appGit + "ref: {branch: main, commit: " + old + "}").has(content)
		r.base("http://git.test/app.git?ref=" + pulled).has(content) // kustomize asks for the commit itself.
		w.Cache = nil
	}
}

func TestGitTakesTheNewestOfEqualVersions(t *testing.T) {
	t.Parallel()
	w, _, app := newGit(t)
	app.Commit(content)
	for tag, seconds := range map[string]int{"1.0.0+a": 1000, "1.0.0+b": 3000, "v1.0.0": 2000, "0.9.0": 4000} {
		app.Write(files{"commit": fmt.Sprintf("tree %s\nauthor a <a> 1 +0000\ncommitter a <a> %d +0000\n\n",
			app.Git("rev-parse", "HEAD^{tree}"), seconds)})
		app.Git("tag", tag, app.Git("hash-object", "-w", "-t", "commit", "commit"))
	}
	w.run().git(appGit + "ref: {semver: '*'}").at("1.0.0+b@sha1:" + app.Git("rev-parse", "1.0.0+b"))
}
