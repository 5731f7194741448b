package helm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/preflux/preflux/internal/plaintemplate"
)

// Helm's engine parses every template of a chart on every render, and offers no
// way to stop one. So it is given a stub for each file. It decides which files
// run, in what order and with what scope; the stub calls back, and the file's
// tree runs here, parsed once and with the guard's checks planted.
const stub = "{{ run . }}"

// tplName is the name under which Helm parses the text given to tpl.
const tplName = "gotpl"

// mostIncludes is how deeply Helm lets a template include itself.
const mostIncludes = 1000

// A templateSet is templates that can call each other.
type templateSet struct {
	*template.Template
	bound map[string]bool // the functions that it has been given
}

// An execution is one run of a chart's templates.
type execution struct {
	*render
	runner   *plaintemplate.Runner // nil if text/template runs the templates
	files    map[string]*templateFile
	set      templateSet // which tpl replaces while text with definitions runs
	includes map[string]int
	steady   steady
	outputs  []output

	// A failure is recorded where it happens. Were it passed up as it is, each
	// level of include would repeat the text of all those below.
	cause   error
	callers []string // positions, innermost first
	// causeChart is a template of the chart whose values the failing template was given.
	causeChart string
}

// errBelow stands for execution.cause in the templates that led to it.
var errBelow = errors.New("a template that it calls failed")

// A fastExecutor runs templates that it has parsed once, with the guard's checks.
type fastExecutor struct{ *render }

func (f fastExecutor) execute(chart *chartv2.Chart, top common.Values) ([]output, error) {
	r := f.render
	e := &execution{render: r, includes: map[string]int{}, steady: newSteady(r.request.Release, r.request.Seed)}
	e.set = templateSet{template.New(tplName).Option("missingkey=zero"), map[string]bool{}}
	if checked := r.guard.Funcs(nil); r.byLibrary {
		e.set.Funcs(checked)
	} else {
		e.runner = plaintemplate.NewRunner(func(name string) any {
			if fn := e.function(name); fn != nil {
				return fn
			}
			return checked[name]
		})
	}
	e.files = r.replaceTemplates(chart, stubFor)
	// Of two definitions the later wins, so the order is Helm's: subcharts first,
	// and then backwards by name.
	order := slices.SortedFunc(maps.Keys(e.files), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(b, "/"), strings.Count(a, "/")), strings.Compare(b, a))
	})
	sources := make([]source, len(order))
	for i, name := range order {
		sources[i] = e.files[name].source
	}
	if err := r.parseAhead(sources); err != nil {
		return nil, e.describe(err)
	}
	for _, src := range sources {
		p, err := r.parse(src)
		if err == nil {
			err = e.add(p)
		}
		if err != nil {
			return nil, e.describe(err)
		}
	}
	driver := engine.Engine{CustomTemplateFuncs: template.FuncMap{"run": e.run}}
	_, err := driver.Render(chart, top) //nolint:staticcheck // the context is only for lookup
	if errors.Is(e.cause, plaintemplate.ErrDeclined) {
		return nil, e.cause
	}
	if err != nil {
		return nil, e.describe(cmp.Or(e.cause, err))
	}
	r.result.Random = e.steady.drawn
	slices.SortFunc(e.outputs, func(a, b output) int { return strings.Compare(a.name, b.name) })
	return e.outputs, nil
}

// stubFor returns what Helm's engine gets in place of a file. It needs no partial.
func stubFor(file *templateFile) (text string, keep bool) { return stub, !file.isPartial() }

// add puts a file's definitions in the set, with the functions that they call.
func (e *execution) add(p *parsed) error {
	e.bind(p)
	for _, tree := range p.trees {
		if _, err := e.set.AddParseTree(tree.Name, tree); err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) bind(p *parsed) {
	e.reads.add(&p.reads)
	if e.runner != nil { // It asks for the functions that it comes to.
		return
	}
	for _, name := range p.funcs {
		if !e.set.bound[name] {
			e.set.bound[name] = true
			if fn := e.function(name); fn != nil {
				e.set.Funcs(template.FuncMap{name: fn})
			}
		}
	}
}

// run is what a stub calls.
func (e *execution) run(scope common.Values) (string, error) {
	name := templateOf(scope)
	e.steady.enter(name)
	printed, err := e.call(e.set.Lookup(name), scope)
	if err == nil && !strings.HasSuffix(name, "NOTES.txt") {
		e.outputs = append(e.outputs, output{e.files[name], dropNoValue(printed)})
	}
	return "", err
}

// templateOf returns the file that Helm last ran with some data, or "" if that is not a chart's whole scope.
func templateOf(data any) string {
	scope, isValues := data.(common.Values)
	if !isValues {
		scope, _ = data.(map[string]any)
	}
	described, _ := scope["Template"].(common.Values)
	name, _ := described["Name"].(string)
	return name
}

func (e *execution) call(t *template.Template, data any) (string, error) {
	printed, err := e.guard.Capture(func(out io.Writer) error {
		if e.runner != nil {
			return e.runner.Execute(t, out, data)
		}
		return t.Execute(out, data)
	})
	if err == nil {
		return printed, nil
	}
	e.causeChart = cmp.Or(e.causeChart, templateOf(data))
	if e.cause == nil {
		e.cause = err
	} else if position, _, found := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": "); found {
		e.callers = append(e.callers, position)
	}
	return "", errBelow
}

func (e *execution) include(name string, data any) (string, error) {
	t := e.set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("no template %q is defined", name)
	}
	if e.includes[name] > mostIncludes {
		return "", fmt.Errorf("template %q includes itself more than %d levels deep", name, mostIncludes)
	}
	e.includes[name]++
	defer func() { e.includes[name]-- }()
	return e.call(t, data)
}

func (e *execution) tpl(text string, data any) (string, error) {
	if !strings.Contains(text, "{{") {
		return dropNoValue(text), nil
	}
	p, err := e.parse(source{tplName, text})
	if err != nil {
		return "", fmt.Errorf("cannot parse its text: %s", strings.TrimPrefix(err.Error(), "template: "+tplName+":"))
	}
	// Helm copies the whole set for each call, but only definitions can tell.
	if len(p.trees) > 1 {
		outer := e.set
		defer func() { e.set = outer }()
		if e.set.Template, err = outer.Clone(); err != nil {
			return "", err
		}
		e.set.bound = maps.Clone(outer.bound)
		e.set.Option("missingkey=zero")
		if err := e.add(p); err != nil {
			return "", err
		}
	}
	e.bind(p)
	t := e.set.New(tplName)
	t.Tree = p.main
	printed, err := e.guard.Nest(func() (string, error) { return e.call(t, data) })
	return dropNoValue(printed), err
}

// dropNoValue removes what text/template prints for a missing value, as Helm does.
func dropNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

// A refusal is a chart's own message, from required or fail.
type refusal string

func (r refusal) Error() string { return string(r) }

// describe turns an error of text/template into one that names the chart's file.
func (e *execution) describe(err error) error {
	if stop := e.guard.Check(); stop != nil {
		return stop
	}
	parts := regexp.MustCompile(`(?s)^template: (.*?:\d+(?::\d+)?): (?:executing ".*?" at <(.*?)>: )?(.*)`).
		FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	expression, message := strings.ReplaceAll(parts[2], probeFunc+" ", ""), parts[3]
	failure := &Error{Stage: Template, Values: e.releaseValuesIn(expression, e.causeChart)}
	if own, ok := errors.AsType[refusal](err); ok {
		message = string(own)
	} else if expression != "" && !strings.HasPrefix(message, "error calling ") {
		message = expression + ": " + message
	}
	if strings.Contains(message, "nil pointer evaluating") && len(failure.Values) == 1 {
		failure.Hint = "set " + failure.Values[0].String() + " in the release's values"
	}
	// The text given to tpl has no file, so its caller is named.
	place, via := "", ""
	for _, position := range append([]string{parts[1]}, e.callers...) {
		name, numbers, _ := strings.Cut(position, ":")
		number, _, _ := strings.Cut(numbers, ":")
		if file := e.files[name]; file != nil && place == "" {
			failure.File, failure.InTree = file.owner.name(file.file), file.owner.dir != ""
			failure.Line, _ = strconv.Atoi(number)
			place = failure.File + ":" + number
		} else if file != nil {
			via = fmt.Sprintf(" (rendering %s:%s)", file.owner.name(file.file), number)
		}
	}
	failure.Message = fmt.Sprintf("%s: %s%s", cmp.Or(place, parts[1]), strings.TrimSpace(message), via)
	return failure
}
