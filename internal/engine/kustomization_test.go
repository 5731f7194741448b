package engine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A countingTree counts how often the engine asks for one file.
type countingTree struct {
	tree.Tree
	name  string
	reads *atomic.Int64
}

func (c countingTree) ReadFile(name string) ([]byte, error) {
	if name == c.name {
		c.reads.Add(1)
	}
	return c.Tree.ReadFile(name)
}

func TestARootIsBuiltAgainOnlyIfItsDefinitionChangesTheBuild(t *testing.T) {
	const decrypting = "decryption: {provider: sops}"
	patching := func(kind string) string {
		return "patches: [{target: {kind: " + kind + "}, patch: '{kind: A, metadata: {name: a}, data: {value: new}}'}]"
	}
	converged := func(spec, secret string) (cluster *engine.Cluster, reads int64) {
		job := fixture.Files{
			"cluster/kustomization.yaml": "resources: [root.yaml, map.yaml]\nsecretGenerator:\n" +
				"- {name: s, namespace: default, envs: [s.env], options: {disableNameSuffixHash: true}}\n",
			"cluster/root.yaml": fixture.Kustomization("flux-system", "./cluster", spec),
			"cluster/map.yaml":  fixture.ConfigMap("default", "map", "value: old"),
			"cluster/s.env":     secret,
		}.Job()
		files := countingTree{job.Repository, "cluster/map.yaml", &atomic.Int64{}}
		job.Repository = files
		return fixture.Converge(t, job), files.reads.Load()
	}
	_, once := converged("", "a=b")

	const encrypted = "a=ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops_mac=ENC[AES256_GCM,data:YQ==]\n"
	for name, one := range map[string]struct {
		spec, secret, want string
		isBuiltAgain       bool
	}{
		"with nothing to decrypt":   {decrypting, "a=b", "old", false},
		"with a file to decrypt":    {decrypting, encrypted, "", true},
		"with nothing to patch":     {patching("HelmRelease"), "a=b", "old", false},
		"with an object to patch":   {patching("ConfigMap"), "a=b", "new", true},
		"with a pattern for a kind": {patching("Config.*"), "a=b", "new", true},
	} {
		cluster, reads := converged(one.spec, one.secret)
		if isBuiltAgain := reads > once; isBuiltAgain != one.isBuiltAgain {
			t.Errorf("%s: that it is built again is %t", name, isBuiltAgain)
		}
		placed, found := cluster.Get("", object.ID{Kind: "ConfigMap", Namespace: "default", Name: "map"})
		if one.want != "" && (!found || !placed.Contains(one.want)) {
			t.Errorf("%s: the ConfigMap lacks the value %s", name, one.want)
		}
	}
}

func TestAnObjectIsFinishedAgainOnlyWithOtherSettings(t *testing.T) {
	store := engine.NewStore(nil, limit.Default())
	steadyIn := func(spec, value string) *object.Object {
		return unit(t, converge(t, store, fixture.Files{
			"cluster/app.yaml": fixture.Kustomization("app", "./app", spec),
			"app/a.yaml":       fixture.ConfigMap("default", "steady", "value: $$5"),
			"app/b.yaml":       fixture.ConfigMap("default", "other", "value: "+value),
		}), "app").Result.Objects[0]
	}
	if first, second := steadyIn("", "a"), steadyIn("", "b"); first != second {
		t.Error("an edit to another object has it finished again")
	}
	for spec, want := range map[string]string{
		"commonMetadata: {labels: {team: web}}": `"team":"web"`, "postBuild: {substitute: {A: b}}": `"value":"$5"`,
	} {
		if got := steadyIn(spec, "a"); !got.Contains(want) {
			t.Errorf("with %s: got %s", spec, got.JSON())
		}
	}
}

func TestABuildIsUnreachableOnlyForAsLongAsItsHostIs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, fixture.ConfigMap("default", "remote", "value: fetched"))
	}))
	defer server.Close()
	files := fixture.Files{
		"cluster/app.yaml":       fixture.Kustomization("app", "./app", ""),
		"cluster/twin.yaml":      fixture.Kustomization("twin", "./app", ""),
		"app/kustomization.yaml": "resources: [" + server.URL + "/map.yaml]\n",
	}
	onDisk := cache.Open(t.TempDir())
	converged := func(offline bool) *engine.Cluster {
		fetcher := source.New(source.Options{Limits: limit.Default(), Offline: offline})
		defer fetcher.Close()
		run := engine.NewStore(onDisk, limit.Default()).Start(t.Context(), engine.Options{Fetcher: fetcher})
		defer run.End()
		cluster, err := run.Converge(files.Job())
		if err != nil {
			t.Fatal(err)
		}
		return cluster
	}
	for range 2 {
		cluster := converged(true)
		for _, u := range []*engine.Unit{unit(t, cluster, "app"), unit(t, cluster, "twin")} {
			got := u.Result.Obstacle
			if got == nil || got.Kind != engine.Unreachable || got.Of != u.ID || !strings.Contains(got.Message, "map") {
				t.Fatalf("%s: got %+v", u.ID, got)
			}
		}
	}
	if got := valueOf(t, unit(t, converged(false), "app")); got != "fetched" {
		t.Errorf("once the host answers, the value is %q", got)
	}
}
