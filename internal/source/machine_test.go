package source

import (
	"encoding/base64"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/testserver"
)

// privateGit serves app.git to one user, at an address that the git program can reach.
func privateGit(t *testing.T) (w *world, app *testserver.Repository, server string) {
	w, root, app := newGit(t)
	app.Commit(content)
	w.HTTP("private.test:80", testserver.BasicAuth("me", password, testserver.Git(root)))
	w.Options.Dial = nil
	return w, app, w.Loopback("private.test:80")
}

func extraHeader(server string) string {
	return "[http \"http://" + server + "/\"]\n\textraHeader = Authorization: Basic " +
		base64.StdEncoding.EncodeToString([]byte("me:"+password)) + "\n"
}

const netrc = "machine 127.0.0.1 login me password " + password + "\n"

func TestGitWorksWhereTheUsersDoes(t *testing.T) {
	w, _, server := privateGit(t)
	address := `url: "http://` + server + `/app.git", ref: {branch: main}, `
	for name, home := range map[string]files{
		".netrc":      {".netrc": netrc},
		"extraHeader": {".gitconfig": extraHeader(server)},
		"insteadOf": {
			".gitconfig": "[url \"http://me:" + password + "@" + server + "/\"]\n\tinsteadOf = http://" + server +
				"/\n",
		},
	} {
		t.Log(name)
		w.useMachine(home)
		w.run().git(address + "secretRef: {name: unknown}").has(content).warns(Untested)
		w.run().git(address).has(content).warns(NeedsLogin)
		w.run().git(strings.Replace(address, "app.git", "none.git", 1)).unreachable("401")
		w.secrets["wrong"] = files{"username": "you", "password": "other"}
		w.run().git(address + "secretRef: {name: wrong}").fails("spec.secretRef")
		w.MachineCredentials = false
		w.run().git(address).unreachable("401")
	}
}

func TestGitTakesTheCheckoutsConfiguration(t *testing.T) {
	w, _, server := privateGit(t)
	checkout := testserver.NewRepository(t, t.TempDir())
	checkout.Write(files{".git/token": extraHeader(server)})
	checkout.Git("config", "includeIf.gitdir:"+checkout.Git("rev-parse", "--absolute-git-dir")+".path", "token")
	w.useMachine(nil)
	w.Checkout = checkout.Dir
	// A hook has these, and nothing may be fetched into them.
	t.Setenv("GIT_DIR", filepath.Join(checkout.Dir, ".git"))
	t.Setenv("GIT_OBJECT_DIRECTORY", filepath.Join(checkout.Dir, ".git", "objects"))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	w.run().base("http://" + server + "/app.git").has(content)
	equal(t, "0 objects, 0 kilobytes", checkout.Git("count-objects"))
	equal(t, nil, must(filepath.Glob(filepath.Join(checkout.Dir, ".git", "objects", "pack", "*"))))
	equal(t, 0, len(must(os.ReadDir(temporary))))
}

func TestGitGoesToAMirrorOfAHostThatIsDown(t *testing.T) {
	w, _, server := privateGit(t)
	if err := w.Listen("down.test:80").Close(); err != nil {
		t.Fatal(err)
	}
	down := w.Loopback("down.test:80")
	w.useMachine(files{
		".netrc": netrc, ".gitconfig": "[url \"http://" + server + "/\"]\n\tinsteadOf = http://" + down + "/\n",
	})
	w.run().git(`url: "http://` + down + `/app.git", ref: {branch: main}`).has(content).warns(Untested)
	equal(t, down, w.run().git(`url: "http://`+down+`/none.git"`).failure(nil).Host)
}

func TestGitProgramKeepsTheRules(t *testing.T) {
	w, app, server := privateGit(t)
	old := app.Git("rev-parse", "HEAD")
	squashed := app.Git("commit-tree", "-p", old, "-m", "topic", "HEAD^{tree}")
	app.Git("update-ref", "refs/pull/1/head", squashed)
	noise := make([]byte, 1<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	app.Commit(files{"noise": string(noise)})
	address := `url: "http://` + server + `/app.git", `
	w.useMachine(files{".netrc": netrc})
	for _, allowed := range []string{"false", "true"} {
		app.Git("config", "uploadpack.allowFilter", allowed)
		w.run().git(address + "ref: {commit: " + old + "}").has(content)
		w.run().git(address+"ref: {commit: "+squashed+"}").fails("spec.ref.commit", "no branch")
	}
	w.Limits.ArchiveSize = 256 << 10
	w.run().git(address + "ref: {branch: main}").pastLimit("--max-archive-size")
	w.run().git(address + "ref: {commit: " + old + "}").has(content)
}

func TestExtraHeaderFollowsNoRedirect(t *testing.T) {
	w, _, _ := privateGit(t)
	w.HTTP("moved.test:80", testserver.BasicAuth("me", password,
		redirectTo("http://"+w.Loopback("git.test:80"), "/", nil)))
	moved := w.Loopback("moved.test:80")
	w.useMachine(files{".gitconfig": extraHeader(moved)})
	w.run().git(`url: "http://` + moved + `/app.git", ref: {branch: main}`).unreachable("401")
	for _, request := range w.Requests() {
		if request.Host != moved {
			t.Errorf("%s was asked, with %v", request.Host, request.Header)
		}
	}
}

func TestARefusalErasesNoLogin(t *testing.T) {
	w, _, server := privateGit(t)
	saved := "http://you:other@" + server + "\n"
	w.useMachine(files{".gitconfig": "[credential]\n\thelper = store\n", ".git-credentials": saved})
	w.run().git(`url: "http://` + server + `/app.git"`).unreachable("401")
	equal(t, saved, string(must(os.ReadFile(filepath.Join(os.Getenv("HOME"), ".git-credentials")))))
}

func TestSignInPagesLeadToTheHelpers(t *testing.T) {
	w, root, app := newGit(t)
	app.Commit(content)
	for host, stranger := range map[string]http.HandlerFunc{
		"azure.test":  func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNonAuthoritativeInfo) },
		"hiding.test": http.NotFound,
		"portal.test": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		},
	} {
		w.HTTP(host+":80", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, given, _ := r.BasicAuth(); given != password || !strings.Contains(r.UserAgent(), "git/") {
				stranger(w, r)
				return
			}
			testserver.Git(root).ServeHTTP(w, r)
		}))
		address := `url: "http://` + host + `/app.git", ref: {branch: main}, secretRef: {name: unknown}`
		w.useMachine(nil)
		w.run().git(address).unreachable("--supply")
		w.useMachine(files{
			".gitconfig":       "[credential]\n\thelper = store\n",
			".git-credentials": "http://me:" + password + "@" + host + "\n",
		})
		w.run().git(address).has(content)
	}
}

func TestOnlyTheMachinesLoginGetsIn(t *testing.T) {
	w, registry := newWorld(t), testserver.NewRegistry(t)
	chart := newChart("app", "1.0.0")
	registry.Push("org/app", "latest", testserver.FluxImage(content))
	registry.Push("org/app", chart.Tag(), chart.Image())
	w.serveTLS("registry.test", testserver.TokenAuth("me", password, registry))
	w.serveTLS("public.test", registry)
	w.HTTP("charts.test:80", testserver.BasicAuth("me", password, testserver.HelmRepository("/stable", chart)))
	w.useMachine(files{
		".config/containers/auth.json": dockerConfig("registry.test", "me"),
		".docker/config.json":          dockerConfig("public.test", "me"),
		"helm/repositories.yaml": "repositories: [{url: 'http://charts.test/stable', username: me, password: " +
			password + "}]",
	})
	w.Cache = cache.Open(w.cacheDir)
	const inRegistry = `url: "oci://registry.test/org", type: oci, certSecretRef: {name: ca}, `
	for _, more := range []string{"interval: 1h, ", "interval: 1h, ", "interval: 1ns, "} {
		r := w.run()
		// What was read with a Secret does not vouch for a source without one.
		r.oci(appOCI + more + "secretRef: {name: unknown}").warns(Untested)
		r.oci(appOCI + more).warns(NeedsLogin)
		r.oci(appOCI + more + "provider: aws").warns(Untested)
		r.oci(strings.Replace(appOCI, "registry", "public", 1) + more).warns()
		r.chart(inRegistry+more, "app", "").warns(NeedsLogin)
		r.chart(charts+more+"secretRef: {name: unknown}", "app", "").warns(Untested)
		r.chart(charts+more, "app", "").warns(NeedsLogin)
	}
}

func TestSubmoduleThatOnlyTheMachinesLoginReads(t *testing.T) {
	w, root, app := newGit(t)
	w.HTTP("private.test:80", testserver.BasicAuth("me", password, testserver.Git(root)))
	library := testserver.NewRepository(t, filepath.Join(root, "lib.git"))
	addSubmodule(app, "lib", "http://private.test/lib.git", library.Commit(files{"b": "b"}))
	w.useMachine(files{
		".gitconfig":       "[credential]\n\thelper = store\n",
		".git-credentials": "http://me:" + password + "@private.test\n",
	})
	w.Cache = cache.Open(w.cacheDir)
	const spec = appGit + "ref: {branch: main}, recurseSubmodules: true, interval: 1ns"
	for range 2 { // The second time, the cache has both commits.
		o := w.run().git(spec).has(files{"lib/b": "b"})
		o.warns(NeedsLogin)
		equal(t, true, strings.HasPrefix(o.Caveats[0].Message, "http://private.test/lib.git"))
	}
	w.MachineCredentials = false
	w.run().git(spec).unreachable("submodule lib", "401")
}

func TestDumbProtocolFailsThoughGitSpeaksIt(t *testing.T) {
	w, app, _ := privateGit(t)
	app.Git("update-server-info")
	w.HTTP("dumb.test:80", http.FileServer(http.Dir(app.Dir)))
	w.useMachine(nil)
	w.run().git(`url: "http://`+w.Loopback("dumb.test:80")+`/.git", ref: {branch: main}`).
		fails("spec.url", "not a Git repository")
}
