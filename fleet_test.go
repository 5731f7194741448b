package preflux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// files are a repository's, by name.
type files map[string]string

// write makes a directory hold exactly the files.
func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	for name, text := range f {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func kustomization(name, path, more string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 1h
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  path: %s
  %s
`, name, path, more)
}

func configMap(namespace, name, data string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: {%s}\n", name,
		namespace, data)
}

func deployment(name, image string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: default}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: main
          image: %s
          ports: [{containerPort: 8080}]
`, name, image)
}

func release(name, chart, values string) string {
	return fmt.Sprintf(`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: default}
spec:
  interval: 1h
  chart:
    spec: %s
  values: {%s}
`, name, chart, values)
}

const (
	localChart = "{chart: ./charts/app, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}"
	fromShared = "postBuild: {substituteFrom: [{kind: ConfigMap, name: shared}]}"
	appsInTeam = 10
)

// fleet returns clusters that share their apps, which are in teams of ten. Every
// other app has a release. One more unit differs from cluster to cluster.
func fleet(clusters, apps int) files {
	f := files{
		"shared/settings.yaml":  configMap("flux-system", "shared", "TAG: v1"),
		"charts/app/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"charts/app/templates/all.yaml": deployment(`"{{ .Release.Name }}-worker"`,
			"example.com/worker:{{ .Values.tag }}") +
			configMap("default", `"{{ .Release.Name }}-worker"`, "values: {{ toYaml .Values | quote }}"),
	}
	for c := range clusters {
		entry := kustomization("shared", "./shared", "") +
			kustomization("local", "./local", fmt.Sprintf("postBuild: {substitute: {CLUSTER: c%d}}", c))
		for team := 0; team*appsInTeam < apps; team++ {
			entry += kustomization(fmt.Sprint("team-", team), fmt.Sprint("./teams/", team), "")
		}
		f[fmt.Sprintf("clusters/c%d/entry.yaml", c)] = entry
	}
	f["local/config.yaml"] = configMap("default", "local", `cluster: "${CLUSTER}"`)
	for a := range apps {
		name := fmt.Sprint("app-", a)
		f[fmt.Sprintf("teams/%d/%s.yaml", a/appsInTeam, name)] = kustomization(name, "./apps/"+name, fromShared)
		f["apps/"+name+"/deployment.yaml"] = deployment(name, "example.com/app:${TAG}")
		if a%2 == 0 {
			f["apps/"+name+"/release.yaml"] = release(name, localChart, `tag: "${TAG}"`)
		}
	}
	return f
}
