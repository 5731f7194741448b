package guard

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/preflux/preflux/internal/limit"
)

func render(ctx context.Context, limits limit.Limits, text string) (string, error) {
	printed := make(chan string, 1)
	err := Run(ctx, limits, "the template", func(g *Guard) error {
		funcs := template.FuncMap{}
		run := func(text string) (string, error) {
			t := template.New("main").Funcs(funcs)
			if err := g.Parse(t, text); err != nil {
				return "", err
			}
			return g.Execute(t, text)
		}
		funcs = g.Funcs(sprig.TxtFuncMap())
		funcs["tpl"] = func(text string) (string, error) { return g.Nest(func() (string, error) { return run(text) }) }
		out, err := run(text)
		printed <- out
		return err
	})
	if err != nil {
		return "", err
	}
	return <-printed, nil
}

const endless = `{{ range 1000000000000 }}{{ end }}`

func TestLimitsRefuse(t *testing.T) {
	const cycle = `{{ $a := dict }}{{ $_ := set $a "a" $a }}`
	const wide = `{{ $a := list 1 }}{{ range 60 }}{{ $a = list $a $a }}{{ end }}`
	for flag, texts := range map[string][]string{
		"max-render-time": {
			endless, `{{ define "a" }}{{ if . }}{{ template "a" sub . 1 }}{{ template "a" sub . 1 }}{{ end }}{{ end }}{{ template "a" 60 }}`,
		},
		"max-render-memory": {
			`{{ repeat 1000000000000 "a" }}`, `{{ until 1000000000000 }}`, `{{ untilStep 0 1000000000000 1 }}`,
			`{{ seq 1000000000000 }}`,
			`{{ indent 1000000000000 "a" }}`, `{{ randAlpha 1000000000000 }}`, `{{ printf "%999999d" (until 10000) }}`,
			`{{ $a := repeat 500000 "a" }}{{ replace "a" $a $a }}`,
			`{{ $a := repeat 500000 "a" }}{{ regexReplaceAll "a" $a $a }}`,
			`{{ $a := "a" }}{{ range 60 }}{{ $a = cat $a $a }}{{ end }}`,
			`{{ $a := list 1 }}{{ range 60 }}{{ $a = concat $a $a }}{{ end }}`,
			`{{ range 1000000000000 }}` + strings.Repeat("a", 1000) + `{{ end }}`, wide + `{{ $a }}`,
			wide + `{{ toJson $a }}`, wide + `{{ deepCopy $a }}`,
			`{{ $a := list }}{{ range 1000000 }}{{ $a = list $a 1 2 3 }}{{ end }}`,
			`{{ $a := dict }}{{ range 1000000 }}{{ $a = dict "a" $a }}{{ end }}`,
			`{{ $a := dict }}{{ range 1000000 }}{{ $_ := set $a (toString .) 1 }}{{ end }}`,
			`{{ $a := list (until 10000) }}{{ $b := list }}{{ range 1000 }}{{ $b = list $b (deepCopy $a) }}{{ end }}`,
		},
		"max-nesting": {
			cycle + `{{ $a }}`, cycle + `{{ toString $a }}`, cycle + `{{ merge $a $a }}`, cycle + `{{ dict $a 1 }}`,
			cycle + `{{ index (list $a) 0 }}`,
			cycle + `{{ eq $a $a }}`, cycle + `{{ ne (list) $a }}`, cycle + `{{ slice (list 1) $a }}`,
			strings.Repeat("{{ if 1 }}", 2000) + strings.Repeat("{{ end }}", 2000),
		},
		"max-template-depth": {`{{ tpl . }}`, `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`},
		"max-nodes":          {strings.Repeat("{{ if 1 }}", 20_000)},
	} {
		limits := limit.Limits{RenderMemory: 16 << 20, TemplateDepth: 5, Nodes: 50_000}
		if flag == "max-render-time" {
			limits.RenderTime = time.Millisecond
		}
		for _, text := range texts {
			_, err := render(t.Context(), limits, text)
			if breach, ok := errors.AsType[*limit.Error](err); !ok || breach.Flag != flag {
				t.Errorf("%.100s: got %.200v, want --%s", text, err, flag)
			}
		}
	}
}

func TestChecksChangeNoOutput(t *testing.T) {
	for _, text := range []string{
		`{{ range $i, $n := until 5 }}{{ if eq $n 1 }}{{ continue }}{{ else if eq $n 3 }}{{ break }}{{ end }}{{ $n }}{{ else }}none{{ end }}`,
		`{{ define "a" }}{{ . }}{{ end }}{{ range 2000 }}{{ template "a" list . }}{{ end }}`,
		`{{ $a := dict }}{{ $a.missing }} {{ get $a "b" }} {{ first (list) }} {{ printf "%5d %[1]v" 1 }} {{ html "<" }}`,
		`{{ $a := dict }}{{ $_ := set $a "a" $a }}{{ merge (dict "b" 1) $a | len }}`,
	} {
		var want strings.Builder
		if err := template.Must(template.New("main").Funcs(sprig.TxtFuncMap()).Parse(text)).
			Execute(&want, text); err != nil {
			t.Fatal(err)
		}
		if got, err := render(t.Context(), limit.Limits{TemplateDepth: 1}, text); got != want.String() || err != nil {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want.String())
		}
	}
}

func TestComparisonsMatchTheBuiltInOnes(t *testing.T) {
	all := sprig.TxtFuncMap()
	funcs := template.FuncMap{"dict": all["dict"], "list": all["list"], "int64": all["int64"], "semver": all["semver"]}
	operands := []string{
		`"a"`, `"b"`, `1`, `1.0`, `(int64 1)`, `(index "\x01" 0)`, `true`, `nil`, `$d.missing`, `$d.none`, `$d`,
		`(list)`, `(semver "1.0.0")`,
	}
	for _, form := range []string{"eq A B", "ne A B", `eq A B "a"`, "B | eq A", "eq A"} {
		for _, a := range operands {
			for _, b := range operands {
				text := `{{ $d := dict "none" nil }}{{ ` + strings.NewReplacer("A", a, "B", b).Replace(form) + ` }}`
				var want strings.Builder
				wantErr := template.Must(template.New("main").Funcs(funcs).Parse(text)).Execute(&want, nil)
				g := &Guard{limits: limit.Default()}
				got, err := g.Execute(template.Must(template.New("main").Funcs(funcs).Funcs(g.Funcs(nil)).Parse(text)),
					nil)
				if got != want.String() || (err == nil) != (wantErr == nil) {
					t.Errorf("%s: got %q, %v; want %q, %v", text, got, err, want.String(), wantErr)
				}
			}
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cause, stopped := errors.New("interrupted"), make(chan struct{})
	err := Run(ctx, limit.Limits{RenderTime: time.Hour}, "the work", func(g *Guard) error {
		defer close(stopped)
		for cancel(cause); ; {
			if err := g.Check(); err != nil {
				return err
			}
		}
	})
	<-stopped
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherGoroutinesMemoryDoesNotCount(t *testing.T) {
	err := Run(t.Context(), limit.Limits{RenderMemory: 1 << 20}, "the work", func(g *Guard) error {
		g.charge(900 << 10)
		g.due.Store(true)
		_ = g.Check()
		other := make(chan []byte)
		go func() { other <- make([]byte, 16<<20) }()
		defer runtime.KeepAlive(<-other)
		g.due.Store(true)
		return g.Check()
	})
	if err != nil {
		t.Error(err)
	}
}

func TestRunStopsAPanic(t *testing.T) {
	err := Run(t.Context(), limit.Default(), "the work", func(*Guard) error { panic("broken") })
	if stopped, ok := errors.AsType[*Panic](err); !ok || stopped.Value != "broken" {
		t.Errorf("got %v", err)
	}
}
