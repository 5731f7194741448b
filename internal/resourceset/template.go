package resourceset

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"text/template"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	sprig "github.com/go-task/slim-sprig/v3"
	"github.com/gosimple/slug"

	"github.com/preflux/preflux/internal/guard"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// A renderer runs the templates of one ResourceSet.
type renderer struct {
	guard     *guard.Guard
	limits    limit.Limits
	funcs     template.FuncMap
	inputs    []input
	current   input
	hasInputs bool // if not, inputs holds one that is empty

	objects []made
	step    int
	stepOf  map[identity]int
}

// An identity is what the operator tells objects apart by.
type identity struct{ group, kind, namespace, name string }

func newRenderer(g *guard.Guard, limits limit.Limits, inputs []input) *renderer {
	funcs := sprig.HermeticTxtFuncMap()
	maps.Copy(funcs, template.FuncMap{
		"slugify": slugify, "mustToYaml": toYAML,
		"toYaml": func(value any) string { text, _ := toYAML(value); return text },
		// These would differ from run to run.
		"keys": guard.SortedKeys, "values": guard.SortedValues, "randInt": func(least, _ int) int { return least },
	})
	r := &renderer{guard: g, limits: limits, funcs: g.Funcs(funcs), inputs: inputs, stepOf: map[identity]int{}}
	r.funcs["inputs"] = func() input { return r.current }
	return r
}

func toYAML(value any) (string, error) {
	text, err := object.EncodeYAML(value)
	return string(text), err
}

// slugify makes a label value. It cuts the slug itself, since the library's
// setting for that is global.
func slugify(text string) string {
	const longest = 63
	text = slug.Make(text)
	if len(text) <= longest {
		return text
	}
	if end := strings.LastIndexByte(text[:longest+1], '-'); end > 0 {
		return text[:end]
	}
	return text[:longest]
}

// steps renders the spec's own templates, then those of each step.
func (r *renderer) steps(spec map[string]any) ([]made, error) {
	r.hasInputs = hasInputs(spec)
	if err := r.section(spec, object.Path{"spec"}); err != nil {
		return nil, err
	}
	for i, step := range object.List(spec, "steps") {
		r.step++
		if err := r.section(object.Map(step), object.Path{"spec", "steps"}.Index(i)); err != nil {
			return nil, err
		}
	}
	return r.objects, nil
}

func (r *renderer) section(fields map[string]any, at object.Path) error {
	for i, resource := range object.List(fields, "resources") {
		field := at.Child("resources").Index(i)
		text, err := object.EncodeYAML(resource)
		if err != nil {
			return &Error{Field: field, Message: err.Error()}
		}
		if err := r.render(string(text), field, true); err != nil {
			if failure, ok := errors.AsType[*Error](err); ok {
				failure.Line = 0 // It counts in text that the user never wrote.
			}
			return err
		}
	}
	if text := object.String(fields, "resourcesTemplate"); text != "" {
		return r.render(text, at.Child("resourcesTemplate"), false)
	}
	return nil
}

// render runs one template on every input. If single is set, it must give an object.
func (r *renderer) render(text string, field object.Path, single bool) error {
	parsed := template.New("set").Delims("<<", ">>").Option("missingkey=error").Funcs(r.funcs)
	if err := r.guard.Parse(parsed, text); err != nil {
		return templateError(err, field)
	}
	for _, r.current = range r.inputs {
		output, err := r.guard.Execute(parsed, nil)
		if err != nil {
			return templateError(err, field)
		}
		if err := r.limits.CheckYAML("the output of "+field.String(), []byte(output)); err != nil {
			return err
		}
		objects, err := ssautil.ReadObjects(strings.NewReader(output))
		if err != nil {
			return &Error{Field: field, Message: "the template's output is not valid: " + yamlCause(err)}
		}
		if single && len(objects) == 0 {
			return &Error{Field: field, Message: "a resource needs an apiVersion, a kind and a name"}
		}
		for _, o := range objects {
			// Without inputs, the operator does not look at the annotation in a list of resources.
			disabled := object.String(o.Object, "metadata", "annotations", group+"/reconcile") == "disabled"
			if disabled && (r.hasInputs || !single) {
				continue
			}
			if err := r.guard.Hold(o.Object); err != nil {
				return err
			}
			id := identity{object.GroupOf(o.GetAPIVersion()), o.GetKind(), o.GetNamespace(), o.GetName()}
			if step, seen := r.stepOf[id]; !seen {
				r.stepOf[id] = r.step
				r.objects = append(r.objects, made{o, field})
			} else if step != r.step {
				return &Error{Field: field, Message: fmt.Sprintf("an earlier step makes %s %s too", id.kind, id.name)}
			}
		}
	}
	return nil
}

// yamlCause drops the layers of an error, and the document that one of them quotes.
func yamlCause(err error) string {
	message, _, _ := strings.Cut(err.Error(), " in '")
	for _, layer := range []string{
		"error converting YAML to JSON: ", "error unmarshaling JSON: ", "while decoding JSON: ", "yaml: ",
	} {
		message = strings.TrimPrefix(message, layer)
	}
	return message
}

var templatePosition = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^template: set:(\d+)(?::\d+)?: (?:executing "[^"]*" )?(.*)`)
})

func templateError(err error, field object.Path) error {
	match := templatePosition().FindStringSubmatch(err.Error())
	if match == nil {
		return &Error{Field: field, Message: err.Error()}
	}
	line, _ := strconv.Atoi(match[1])
	return &Error{Field: field, Line: line, Message: match[2]}
}
