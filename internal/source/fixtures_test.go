package source

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/internal/tree"
)

// password is in every credential, and must be in no error.
const password = "hunter2"

// TestMain hides the machine's proxies and credentials.
func TestMain(m *testing.M) {
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		prefix, _, _ := strings.Cut(name, "_")
		if strings.HasSuffix(strings.ToUpper(name), "_PROXY") ||
			slices.Contains([]string{"AWS", "DOCKER", "GIT", "HELM", "REGISTRY", "SSH", "XDG"}, prefix) {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Exit(m.Run())
}

type files = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A world is some servers, and the options and Secrets of the runs that read them.
type world struct {
	*testserver.Network
	Options
	t        testing.TB
	cacheDir string
	secrets  map[string]files
	accounts map[string][]string // their pull Secrets
	helm     HelmLimits
}

func newWorld(t testing.TB) *world {
	w := &world{Network: testserver.NewNetwork(t), t: t, cacheDir: t.TempDir(), secrets: map[string]files{}}
	w.Options = Options{Cache: cache.Open(w.cacheDir), Dial: w.Network.Dial}
	return w
}

// useMachine makes the machine one whose home directory holds only these files.
func (w *world) useMachine(home files) {
	dir := w.t.TempDir()
	testserver.OpenRepository(w.t, dir).Write(home)
	w.t.Setenv("HOME", dir)
	w.t.Setenv("HELM_CONFIG_HOME", filepath.Join(dir, "helm"))
	w.MachineCredentials, w.Cache = true, nil
}

// run starts a run.
func (w *world) run() *run {
	r := &run{New(w.Options), w}
	w.t.Cleanup(r.Close)
	return r
}

// cluster has the world's Secrets. The key "(type)" gives one a type.
func (w *world) cluster() Cluster {
	return Cluster{
		Helm: w.helm,
		Secret: func(name string) (Secret, bool) {
			secret := Secret{Type: w.secrets[name]["(type)"], Data: map[string][]byte{}}
			for key, text := range w.secrets[name] {
				secret.Data[key] = []byte(text)
			}
			return secret, w.secrets[name] != nil
		},
		PullSecrets: func(name string) ([]string, bool) { return w.accounts[name], w.accounts[name] != nil },
	}
}

// requestsOf returns the requests that do makes, without digests.
func (w *world) requestsOf(do func()) (made []string) {
	before := len(w.Requests())
	do()
	for _, request := range w.Requests()[before:] {
		path, _, _ := strings.Cut(request.Path, "/sha256:")
		made = append(made, request.Host+path)
	}
	return made
}

// wantNoCredentialAt fails unless the host was asked, and without a credential.
func (w *world) wantNoCredentialAt(host string) {
	w.t.Helper()
	asked := false
	for _, request := range w.Requests() {
		if request.Host == host {
			asked = true
			if headers := fmt.Sprint(request.Header); request.Header.Get("Authorization") != "" ||
				strings.Contains(headers, password) {
				w.t.Errorf("%s got %s", host, headers)
			}
		}
	}
	if !asked {
		w.t.Errorf("%s was never asked", host)
	}
}

// A run fetches sources whose specs are given as the inside of a YAML flow map.
type run struct {
	*Fetcher
	*world
}

func (r *run) Close() { r.Fetcher.Close() }

func withSpec[T any](spec string) *T {
	source := new(T)
	if err := yaml.UnmarshalStrict([]byte("spec: {"+spec+"}"), source); err != nil {
		panic(err)
	}
	return source
}

func (r *run) git(spec string, includes ...*Artifact) outcome {
	return r.outcome(r.Git(r.t.Context(), withSpec[sourcev1.GitRepository](spec), r.cluster(), includes))
}

func (r *run) oci(spec string) outcome {
	return r.outcome(r.OCI(r.t.Context(), withSpec[sourcev1.OCIRepository](spec), r.cluster()))
}

func (r *run) chart(spec, name, version string) outcome {
	return r.outcome(r.Chart(r.t.Context(), withSpec[sourcev1.HelmRepository](spec), r.cluster(), name, version))
}

func (r *run) bucket(spec string) outcome {
	return r.outcome(r.Bucket(r.t.Context(), withSpec[sourcev1.Bucket](spec), r.cluster()))
}

func (r *run) base(ref string) outcome {
	artifact, _, err := r.RemoteBase(r.t.Context(), ref)
	return r.outcome(artifact, err)
}

func (r *run) file(address string) outcome {
	data, err := r.File(r.t.Context(), address)
	return r.outcome(FromTree(tree.Files(map[string][]byte{"file": data}), ""), err)
}

// An outcome is an artifact that has been read through, or why it could not be.
type outcome struct {
	*Artifact
	t     testing.TB
	files files
	err   error
}

func (w *world) outcome(artifact *Artifact, err error) outcome {
	o := outcome{Artifact: artifact, t: w.t, err: err}
	if err == nil {
		var content tree.Tree
		content, o.err = artifact.Tree()
		if o.err == nil {
			o.files, o.err = readTree(content)
		}
	}
	return o
}

func readTree(content tree.Tree) (files, error) {
	found := files{}
	return found, tree.Walk(content, ".", func(name string, isDir bool) error {
		if isDir {
			return nil
		}
		data, err := content.ReadFile(name)
		found[name] = string(data)
		return err
	})
}

func treeOf(content files) tree.Tree {
	data := map[string][]byte{}
	for name, text := range content {
		data[name] = []byte(text)
	}
	return tree.Files(data)
}

func (o outcome) has(want files) outcome {
	o.t.Helper()
	if o.err != nil {
		o.t.Fatal(o.err)
	}
	equal(o.t, want, o.files)
	return o
}

func (o outcome) at(revision string) outcome {
	o.t.Helper()
	if o.err != nil {
		o.t.Fatal(o.err)
	}
	equal(o.t, revision, o.Revision)
	return o
}

// warns wants an artifact with exactly these kinds of caveat.
func (o outcome) warns(want ...CaveatKind) {
	o.t.Helper()
	if o.err != nil {
		o.t.Fatal(o.err)
	}
	var kinds []CaveatKind
	for _, caveat := range o.Caveats {
		kinds = append(kinds, caveat.Kind)
	}
	equal(o.t, want, kinds)
}

// pastLimit wants one of Preflux's own limits, which is no fault of the repository or of a host.
func (o outcome) pastLimit(flag string) {
	o.t.Helper()
	if failure := o.failure([]string{flag}); !failure.Unreachable || failure.Host != "" {
		o.t.Errorf("%v: unreachable is %t and the host %q", failure, failure.Unreachable, failure.Host)
	}
}

// fails wants an error that Flux would have too, for which the field is to blame.
func (o outcome) fails(field string, words ...string) {
	o.t.Helper()
	if failure := o.failure(words); failure.Unreachable || strings.Join(failure.Field, ".") != field {
		o.t.Errorf("%v: unreachable is %t and the field %v, want false and %s", failure, failure.Unreachable,
			failure.Field, field)
	}
}

// unreachable wants an error that says nothing about the repository.
func (o outcome) unreachable(words ...string) {
	o.t.Helper()
	if failure := o.failure(words); !failure.Unreachable {
		o.t.Errorf("%v: the repository is blamed", failure)
	}
}

func (o outcome) failure(words []string) *Error {
	o.t.Helper()
	failure, is := errors.AsType[*Error](o.err)
	if !is {
		o.t.Fatalf("got %v, want an *Error with %q", o.err, words)
	}
	said := o.err.Error() + "; " + failure.Hint
	for _, word := range words {
		if !strings.Contains(said, word) {
			o.t.Errorf("%q does not mention %q", said, word)
		}
	}
	if strings.Contains(said, password) || strings.Contains(said, "Basic ") {
		o.t.Errorf("%q holds a credential", said)
	}
	return failure
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func newChart(name, version string) testserver.Chart {
	return must(testserver.Package(files{"Chart.yaml": chartFiles(name, version)[name+"/Chart.yaml"]}))
}

func chartFiles(name, version string) files {
	return files{name + "/Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)}
}

func dockerConfig(host, user string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host,
		base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
}

// redirectTo sends the requests whose path holds part to another server.
func redirectTo(server, part string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, part) {
			http.Redirect(w, r, server+r.URL.RequestURI(), http.StatusTemporaryRedirect)
			return
		}
		next.ServeHTTP(w, r)
	})
}
