package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"pgregory.net/rapid"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/objecttest"
)

// verbatim returns a chart that prints text.
func verbatim(text string) files {
	return files{"text": text, "templates/all.yaml": `{{ .Files.Get "text" }}`}
}

func TestDocumentsMatchStockHelm(t *testing.T) {
	objecttest.Check(t, 400, func(t *rapid.T) {
		text := objecttest.Pick(t, "", "---\n", "# note\n---\n", "\n  \n") +
			"apiVersion: demo/v1\nkind: Demo\nmetadata:\n  name: a\n" +
			objecttest.Pick(t, "", "  labels:\n", "  labels: {a: b}\n", "  annotations: {}\n",
				"  annotations:\n    a:\n") + "spec:\n" + objecttest.YAML(t, "  ", 1) +
			objecttest.Pick(t, "", "---\n", "...\n", "last: |\n  a",
				"---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: b}}]}\n")
		text = strings.ReplaceAll(text, "\n", objecttest.Pick(t, "\n", "\n", "\r\n"))
		matchesStock(t, verbatim(text), objecttest.Pick(t, "{}", "{}",
			`postRenderers: [{kustomize: {patches: [{target: {kind: Demo}, patch: '[{op: add, path: /added, value: "on"}]'}]}}]`,
			`postRenderers: [{kustomize: {patches: [{patch: '{apiVersion: demo/v1, kind: Demo, metadata: {name: a}, spec: {k1: null, new: yes}}'}]}}, {kustomize: {images: [{name: a, newTag: "1"}]}}]`))
	})
}

func crdOf(group, schemaLines string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: demos." + group +
		"\nspec:\n  group: " + group +
		"\n  names: {kind: Demo}\n  versions:\n  - name: v1\n    served: true\n    schema:\n      " +
		"openAPIV3Schema:\n        title: " + strings.Repeat("x", 2048) + "\n" + schemaLines
}

func TestDeferredSchemasMatchStockHelm(t *testing.T) {
	objecttest.Check(t, 300, func(t *rapid.T) {
		matchesStock(t, verbatim(crdOf("a.test", objecttest.YAML(t, "        ", 1))), objecttest.Pick(t, "{}", "{}",
			`postRenderers: [{kustomize: {images: [{name: a, newTag: "1"}]}}]`,
			`postRenderers: [{kustomize: {patches: [{target: {name: demos.*}, patch: '[{op: remove, path: /spec/versions/0/schema/openAPIV3Schema/title}]'}]}}]`))
	})
}

func FuzzSplitDocuments(f *testing.F) {
	for _, seed := range []string{
		"a: 1\n---\nb: 2\n", "--- # c\na: |\n  ---\n---b", "------\na", "  ---\na: 1", "--- ---\na",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var got []string
		for _, part := range splitOutput(text) {
			got = append(got, strings.TrimLeftFunc(part, unicode.IsSpace))
		}
		if want := stockDocuments(text); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", text, got, want)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	for _, name := range []string{
		"demo/a", "demo/../../a", `demo\b\a`, `x/demo\a`, "demo//a", "Chart.yaml", "demo/c:/a", "demo/1:/a",
	} {
		f.Add(name, []byte("\ufeffa"), byte(tar.TypeReg), uint16(0))
	}
	f.Add("demo/link", []byte{}, byte(tar.TypeSymlink), uint16(30))
	f.Fuzz(func(t *testing.T, name string, content []byte, kind byte, lost uint16) {
		var packed bytes.Buffer
		zipped := must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
		entries := tar.NewWriter(zipped)
		headerErr := entries.WriteHeader(&tar.Header{Name: name, Typeflag: kind, Size: int64(len(content))})
		if _, err := entries.Write(content); errors.Join(headerErr, err, entries.Close(), zipped.Close()) != nil {
			t.Skip()
		}
		data := packed.Bytes()[:max(0, packed.Len()-int(lost))]
		want, wantErr := archive.LoadArchiveFiles(bytes.NewReader(data))
		got, err := unpack(data, newBudget(limit.Default()))
		same := slices.EqualFunc(got, want, func(a, b *chartFile) bool {
			return a.Name == b.Name && bytes.Equal(a.Data, b.Data)
		})
		if !same || err != nil && wantErr == nil {
			t.Fatalf("%q: got %v, %v; want %v, %v", name, got, err, want, wantErr)
		}
	})
}

func TestSubchartsShareTheArchiveLimit(t *testing.T) {
	sub := string(files{"large": strings.Repeat("x", 6000)}.archive())
	_, err := NewRenderer(limit.Limits{ArchiveSize: 10_000}).
		Render(t.Context(), requestFor(files{"charts/a.tgz": sub, "charts/b.tgz": sub}.packaged(), "{}"))
	if breach, ok := errors.AsType[*limit.Error](err); !ok || breach.Flag != "max-archive-size" {
		t.Errorf("got %v", err)
	}
}
