package kustomize

import (
	"context"
	"fmt"
	"strings"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
	"github.com/preflux/preflux/internal/tree"
)

func inMemory(files map[string]string) tree.Tree {
	data := map[string][]byte{}
	for name, text := range files {
		data[name] = []byte(text)
	}
	return tree.Files(data)
}

// crossReferring draws objects that name each other, far apart. An object's number is its name's.
func crossReferring(t *rapid.T, count int) (manifests []string) {
	name := func(i int) string { return objecttest.Pick(t, "n", "n", "n", "0") + fmt.Sprint(i) }
	names := make([]string, count)
	for i := range names {
		names[i] = name(i)
	}
	other := func() string { return names[rapid.IntRange(0, count-1).Draw(t, "other")] }
	for i := range count {
		kind, body := "v1\nkind: "+objecttest.Pick(t, "ConfigMap", "Secret", "ServiceAccount"), ""
		switch i % 5 {
		case 3:
			kind = "v1\nkind: Pod"
			body = fmt.Sprintf("spec:\n  serviceAccountName: %s\n  containers:\n  - image: app\n    envFrom:\n"+
				"    - configMapRef: {name: %s}\n    - secretRef: {name: %q}\n", other(), other(), other())
		case 4:
			kind = "rbac.authorization.k8s.io/v1\nkind: " + objecttest.Pick(t, "RoleBinding", "ClusterRoleBinding")
			body = fmt.Sprintf("subjects:\n- {kind: ServiceAccount, name: %q, namespace: %s}\n", other(),
				objecttest.Pick(t, "a", "web", "default"))
		}
		namespace := objecttest.Pick(t, "", "  namespace: a\n", "  namespace: b\n")
		manifests = append(manifests, fmt.Sprintf("apiVersion: %s\nmetadata:\n  name: %q\n%s%s", kind, names[i],
			namespace, body))
	}
	return manifests
}

func TestABuildInPartsMatchesTheWhole(t *testing.T) {
	inParts := 0
	objecttest.Check(t, 45, func(t *rapid.T) {
		manifests := crossReferring(t, 2*partSize+5)
		last := objecttest.Pick(t, "", "", "---\n"+manifests[0], "---\n# nothing\n",
			"---\napiVersion: v1\nkind: Service\nmetadata: {name: last, namespace: web}\n",
			"---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n  annotations:\n    a: |\n      no break")
		files := inMemory(map[string]string{
			"a.yaml": "---\n" + strings.Join(manifests[:70], "---\n"),
			"base/kustomization.yaml": objecttest.Pick(t, "resources: [inner]\n", "resources: [./inner/a.yaml]\n",
				"resources: [inner]\nkind: Kustomization\n", "resources: [inner]\nnamePrefix: own-\n",
				"resources: [inner]\nkind: Component\n"),
			"base/inner/kustomization.yml": "resources: [a.yaml]\n",
			"base/inner/a.yaml":            strings.Join(manifests[:70], "---\n"),
			"b.yaml":                       strings.ReplaceAll(strings.Join(manifests[70:], "---\n")+last, "\n", "\r\n"),
			"kustomization.yaml": objecttest.Pick(t, "resources: [b.yaml, ./a.yaml]\n",
				"resources: [b.yaml, base]\n", "resources: [./base/, b.yaml]\n") +
				objecttest.Pick(t, "", "namespace: web\n") +
				objecttest.Pick(t, "", "namePrefix: p-\n") + objecttest.Pick(t, "", "commonLabels: {a: b}\n") +
				objecttest.Pick(t, "", "", "buildMetadata: [originAnnotations]\n") +
				objecttest.Pick(t, "", "images: [{name: app, newTag: '1'}]\n") +
				objecttest.Pick(t, "", "", "sortOptions: {order: fifo}\n", "sortOptions: {order: legacy}\n"),
		})
		in := Input{
			Tree: files, Dir: ".", Limits: limit.Default(), Context: context.Background(),
			Spec: objecttest.Pick(t, nil, &kustomizev1.KustomizationSpec{},
				&kustomizev1.KustomizationSpec{TargetNamespace: "default", NameSuffix: "-s"}),
		}
		whole, err := run(in, needs{inOnePiece: true})
		joined := buildInParts(in, whole)
		if joined == nil {
			return
		}
		inParts++
		check(t, err)
		want, _ := whole.Resources.AsYaml()
		got, _ := joined.Resources.AsYaml()
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Fatalf("-whole +in parts:\n%s", diff)
		}
	})
	if inParts < 15 {
		t.Errorf("only %d builds were done in parts", inParts)
	}
}

func TestALargeBuildStillRefusesADuplicate(t *testing.T) {
	var text strings.Builder
	for i := range fewestForParts + 1 {
		text.WriteString("---\n" + pod(fmt.Sprint("p", i%fewestForParts)))
	}
	files := inMemory(map[string]string{"all.yaml": text.String()})
	_, err := Build(Input{Tree: files, Dir: ".", Spec: &kustomizev1.KustomizationSpec{}})
	if err == nil || !strings.Contains(err.Error(), "already registered id") {
		t.Errorf("got %v", err)
	}
}
