package source

import (
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/testserver"
)

func TestRewriteReachesEveryKind(t *testing.T) {
	t.Parallel()
	e := serveEveryKind(t, nil)
	e.Rewrite = strings.NewReplacer("//away.test", "//all.test:81", "git@away.test:", "http://all.test:81/").Replace
	e.secrets["login"] = files{"username": "me", "password": password}
	r := e.run()
	r.git(`url: "http://away.test/app.git", ref: {branch: main}`).has(content).warns()
	r.git(`url: "http://away.test/app.git", ref: {branch: main}, secretRef: {name: login}`).warns(Untested)
	r.base("git@away.test:app.git").has(content)
	r.oci(`url: "oci://away.test/app", insecure: true`).has(content)
	r.chart(`url: "http://away.test/charts", secretRef: {name: login}`, "app", "").at("1.0.0")
	r.bucket("endpoint: away.test, insecure: true, bucketName: config").has(files{"object": "a"})
	r.file("http://away.test/file").has(files{"file": "a"})

	e.HTTP("index.test:80", testserver.Files{"/index.yaml": {Body: []byte(
		"{apiVersion: v1, entries: {app: [{name: app, version: 1.0.0, " +
			"urls: ['http://away.test/charts/app-1.0.0.tgz']}]}}",
	)}})
	r.chart(`url: "http://index.test"`, "app", "").at("1.0.0")
	e.wantNoCredentialAt("all.test:81")
	equal(t, []string{"all.test:81", "index.test"}, r.Hosts())
}
