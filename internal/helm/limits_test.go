package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
)

// doublingAliases is a map of a few lines that expands to 2^levels nodes.
func doublingAliases(levels int) string {
	text := "a0: &a0 x\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestGrowthIsRefused(t *testing.T) {
	const chart = "apiVersion: v2\nname: demo\nversion: 1.0.0\n"
	postRenderer := func(patch string) string {
		return "{kustomize: {patches: [{target: {kind: ConfigMap}, patch: " + strconv.Quote(patch) + "}]}},"
	}
	double := func(i int) string { return fmt.Sprintf("- {op: copy, from: /data, path: /data/c%d}\n", i) }
	for name, request := range map[string]func(size int) Request{
		"values.yaml": func(size int) Request {
			return requestFor(configMap("a: b").with("values.yaml", doublingAliases(size)).inTree(), "{}")
		},
		"Chart.yaml": func(size int) Request {
			return requestFor(configMap("a: b").with("Chart.yaml", chart+doublingAliases(size)).packaged(), "{}")
		},
		"aliases in a post-renderer": func(size int) Request {
			patch := "kind: ConfigMap\nmetadata: {name: cm}\n" + doublingAliases(size)
			return requestFor(configMap("a: b").inTree(), "postRenderers: ["+postRenderer(patch)+"]")
		},
		"copies in a post-renderer": func(size int) Request {
			var patch string
			for i := range size {
				patch += double(i)
			}
			return requestFor(configMap("a: b").inTree(), "postRenderers: ["+postRenderer(patch)+"]")
		},
		"a copy in each post-renderer": func(size int) Request {
			var renderers string
			for i := range size {
				renderers += postRenderer(double(i))
			}
			return requestFor(configMap("a: b").inTree(), "postRenderers: ["+renderers+"]")
		},
	} {
		limits := limit.Limits{Nodes: 5000}
		if _, err := NewRenderer(limits).Render(t.Context(), request(2)); err != nil {
			t.Errorf("%s: the small render gives %v", name, err)
		}
		if _, err := NewRenderer(limits).Render(t.Context(), request(30)); !strings.Contains(fmt.Sprint(err),
			"--max-nodes") {
			t.Errorf("%s: got %.300v", name, err)
		}
	}
}

func TestValuesFromIsBounded(t *testing.T) {
	data := map[string][]byte{
		"small": []byte(doublingAliases(2)), "aliases": []byte(doublingAliases(30)),
		"list": []byte("a: [" + strings.Repeat("1,", 3000) + "]"), "word": []byte("x"),
	}
	get := func(string, string) (map[string][]byte, bool) { return data, true }
	from := func(key string) string { return "{kind: ConfigMap, name: c, valuesKey: " + key + "}," }
	const none = -1
	for entries, refused := range map[string]int{
		from("small") + from("list"):              none,
		from("small") + from("aliases"):           1,
		from("list") + from("list"):               1,
		from("word, targetPath: 'a[9]'"):          none,
		from("word, targetPath: 'a[4000][4000]'"): 0,
	} {
		_, _, err := Values(limit.Limits{Nodes: 5000}, releaseOf("valuesFrom: ["+entries+"]"), get)
		got := none
		if failure, ok := errors.AsType[*ValuesError](err); ok && strings.Contains(failure.Message, "--max-nodes") {
			got = failure.Index
		}
		if got != refused || refused == none && err != nil {
			t.Errorf("%s: entry %d is refused, want %d: %v", entries, got, refused, err)
		}
	}
}

// tarOf returns the chart's archive before it is compressed.
func tarOf(chart files) []byte {
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(chart.archive())))))
}

// FuzzUnpackDamaged changes the tar stream itself, which [FuzzUnpack] always writes well.
func FuzzUnpackDamaged(f *testing.F) {
	const most = 64 << 10
	whole := tarOf(files{"templates/a.yaml": "a: b"})
	f.Add(whole)
	f.Add(whole[:len(whole)/3])
	f.Add(tarOf(files{strings.Repeat("long/", 60) + "é": "", "../up": ""}))
	f.Add(tarOf(files{"charts/sub.tgz": string(files{"values.yaml": "a: b"}.archive())}))
	var vast bytes.Buffer
	check(f, tar.NewWriter(&vast).WriteHeader(&tar.Header{Name: "demo/a", Size: 1<<63 - 1}))
	f.Add(vast.Bytes())

	f.Fuzz(func(t *testing.T, stream []byte) {
		var packed bytes.Buffer
		zipped := must(gzip.NewWriterLevel(&packed, gzip.NoCompression))
		must(zipped.Write(stream))
		check(t, zipped.Close())
		b := newBudget(limit.Limits{ArchiveSize: most}.OrDefault())
		unpacked, err := unpack(packed.Bytes(), b)
		if err != nil {
			return
		}
		size := 0
		for _, file := range unpacked {
			size += len(file.Data)
			if file.Name != path.Clean(file.Name) || path.IsAbs(file.Name) || strings.HasPrefix(file.Name, "..") {
				t.Errorf("%q is outside the chart", file.Name)
			}
		}
		if size > most {
			t.Errorf("%d bytes were unpacked", size)
		}
		if chart, err := assemble(unpacked, "", "", b, 0); (chart == nil) == (err == nil) {
			t.Errorf("got %v, %v", chart, err)
		}
	})
}
