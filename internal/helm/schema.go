package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/preflux/preflux/object"
)

// schemaURL is the address that Helm gives a values schema.
const schemaURL = "file:///values.schema.json"

// A valuesSchema is a chart's values.schema.json, compiled.
type valuesSchema struct {
	compiled *jsonschema.Schema
}

// A violation is one way in which values break a schema.
type violation struct {
	at      object.Path
	message string
	lacks   bool
	missing []string
	// isOtherForm says that the value has another type, or is another constant, than the schema wants.
	isOtherForm bool
}

// validate checks coalesced values against the schemas of a chart and its
// subcharts, and notes what is wrong in r.violation.
func (r *render) validate(chart *chartv2.Chart, values map[string]any) error {
	violations, err := r.violations(chart, values, nil)
	if failure, isOwn := errors.AsType[*Error](err); isOwn {
		r.violation, err = failure, nil
	}
	if len(violations) == 0 {
		return err
	}
	slices.SortFunc(violations, func(a, b violation) int {
		return strings.Compare(a.at.String()+" "+a.message, b.at.String()+" "+b.message)
	})
	violations = slices.CompactFunc(violations, func(a, b violation) bool {
		return a.message == b.message && slices.Equal(a.at, b.at)
	})
	failure, texts := &Error{Stage: Schema}, []string{}
	for _, v := range violations {
		failure.Violations = append(failure.Violations, Violation{Path: v.at, Lacks: v.lacks, Missing: v.missing})
	}
	const mostShown = 10
	for _, v := range violations[:min(len(violations), mostShown)] {
		if len(v.at) > 0 {
			v.message = v.at.String() + ": " + v.message
			failure.Values = append(failure.Values, v.at)
		}
		texts = append(texts, v.message)
	}
	if len(violations) > mostShown {
		texts = append(texts, fmt.Sprintf("and %d more", len(violations)-mostShown))
	}
	failure.Message = fmt.Sprintf("the values do not meet the schema of chart %s: %s", chart.Name(),
		strings.Join(texts, "; "))
	r.violation = failure
	return nil
}

func (r *render) violations(
	chart *chartv2.Chart, values map[string]any, at object.Path,
) (found []violation, err error) {
	if chart.Schema != nil {
		schema, err := r.compile(chart.Schema)
		if passed, isPassed := errors.AsType[passedThrough](err); isPassed {
			return nil, passed
		} else if err != nil {
			return nil, schemaError(chart, err)
		}
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.compiled.Validate(values)); ok {
			found = r.causes(invalid, values)
			for i := range found {
				found[i].at = at.Child(found[i].at...)
			}
		}
	}
	for _, sub := range chart.Dependencies() {
		if subValues, isMap := values[sub.Name()].(map[string]any); isMap {
			more, err := r.violations(sub, subValues, at.Child(sub.Name()))
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
	}
	return found, r.guard.Check()
}

func schemaError(chart *chartv2.Chart, err error) error {
	failure := &Error{
		Stage: Schema, Hint: "to skip the schema, set disableSchemaValidation: true under both install and upgrade",
	}
	if external, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		failure.Message = fmt.Sprintf("the values schema of chart %s refers to %s: %v", chart.Name(), external.URL,
			external.Err)
	} else {
		failure.Message = fmt.Sprintf("the values schema of chart %s is not valid: %s", chart.Name(),
			oneLine(err.Error()))
	}
	return failure
}

// errOutside keeps a schema that needs the request's cluster out of the memo.
var errOutside = errors.New("the controller's Helm follows no reference to another document")

func (r *render) compile(text []byte) (*valuesSchema, error) {
	asked := false
	schema, err := r.schemas.Try(asString(text), func() (*valuesSchema, int, error) {
		compiled, err := compileSchema(text, func(string) ([]byte, error) { asked = true; return nil, errOutside })
		return &valuesSchema{compiled}, 5 * len(text), err
	})
	if !asked || !r.request.RemoteSchemas || r.request.Cluster == nil {
		return schema, err
	}
	var failed error
	compiled, err := compileSchema(text, func(url string) (data []byte, err error) {
		if stop := r.guard.Wait(func() { data, err = r.request.Cluster.Fetch(url) }); stop != nil {
			return nil, stop
		}
		if err != nil {
			failed = passedThrough{fmt.Errorf("values schema %s: %w", url, err)}
		}
		return data, err
	})
	if failed != nil {
		return nil, failed
	}
	return &valuesSchema{compiled}, err
}

func compileSchema(text []byte, fetch schemaLoader) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(fetch)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

// A schemaLoader fetches documents by http and https. No file is ever read.
type schemaLoader func(url string) ([]byte, error)

func (fetch schemaLoader) Load(url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "urn":
		return true, nil // Helm lets anything pass for these.
	case "http", "https":
		data, err := fetch(url)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(data))
	}
	return nil, errOutside
}

// causes returns the innermost failures, less those that rest on a placeholder.
func (r *render) causes(failure *jsonschema.ValidationError, values map[string]any) (found []violation) {
	at := object.Path(failure.InstanceLocation)
	value, _ := object.Get(values, at...)
	unknown := r.request.Placeholders
	switch problem := failure.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf, *kind.Contains:
		// One alternative that might hold is enough.
		var alternatives [][]violation
		for _, cause := range failure.Causes {
			more := r.causes(cause, values)
			if len(more) == 0 {
				return nil
			}
			alternatives = append(alternatives, more)
		}
		found = nearestAlternative(at, alternatives)
		if len(found) > 0 || unknown.Inside(value) {
			return found
		}
	case *kind.AdditionalProperties:
		for _, name := range problem.Properties {
			if !unknown.In(name) {
				found = append(found, violation{at: at.Child(name), message: "the schema allows no such key"})
			}
		}
		return found
	case *kind.PropertyNames:
		if unknown.In(problem.Property) {
			return nil
		}
		return []violation{{at: at, message: fmt.Sprintf("the schema allows no key %q", problem.Property)}}
	case *kind.Not, *kind.UniqueItems, *kind.Enum, *kind.Const:
		if unknown.Inside(value) {
			return nil
		}
	}
	for _, cause := range failure.Causes {
		found = append(found, r.causes(cause, values)...)
	}
	if text, _ := value.(string); len(failure.Causes) > 0 || unknown.In(text) {
		return found
	}
	problem := failure.ErrorKind
	return []violation{{
		at: at, message: describeViolation(problem), lacks: lacksKeys(problem), missing: missingKeys(problem),
		isOtherForm: wantsOtherForm(problem),
	}}
}

// nearestAlternative returns the violations of the alternative that a value was most likely meant to be.
// If several are each one step away at the same place, as when a string or a number would do, it returns all those.
func nearestAlternative(at object.Path, alternatives [][]violation) []violation {
	const otherKind, otherType = 100, 10_000
	distance := func(violations []violation) (sum int) {
		for _, v := range violations {
			switch {
			case v.isOtherForm && len(v.at) == len(at):
				sum += otherType
			case v.isOtherForm && len(v.at) == len(at)+1: // It may be the field that tells them apart.
				sum += otherKind
			default:
				sum++
			}
		}
		return sum
	}
	if len(alternatives) == 0 {
		return nil
	}
	nearest := slices.MinFunc(alternatives, func(a, b []violation) int { return distance(a) - distance(b) })
	if len(nearest) > 1 || !nearest[0].isOtherForm {
		return nearest
	}
	merged := nearest[0]
	for _, other := range alternatives {
		if len(other) == 1 && other[0].isOtherForm && slices.Equal(other[0].at, merged.at) {
			merged.message = eitherOf(merged.message, other[0].message)
		}
	}
	return []violation{merged}
}

// eitherOf joins two messages that each name a type or a constant which would do.
func eitherOf(first, second string) string {
	if strings.Contains(first, second) {
		return first
	}
	for _, demand := range []string{", want ", "value must be "} {
		if _, wanted, found := strings.Cut(second, demand); found && strings.Contains(first, demand) {
			return first + " or " + wanted
		}
	}
	return first + ", or " + second
}

func wantsOtherForm(problem jsonschema.ErrorKind) bool {
	switch problem.(type) {
	case *kind.Type, *kind.Const, *kind.Enum:
		return true
	}
	return false
}

func missingKeys(problem jsonschema.ErrorKind) []string {
	switch problem := problem.(type) {
	case *kind.Required:
		return problem.Missing
	case *kind.DependentRequired:
		return problem.Missing
	case *kind.Dependency:
		return problem.Missing
	}
	return nil
}

func lacksKeys(problem jsonschema.ErrorKind) bool {
	switch problem.(type) {
	case *kind.Required, *kind.MinProperties, *kind.DependentRequired, *kind.Dependency:
		return true
	}
	return false
}

// describeViolation does not quote the value, which may be from a Secret.
func describeViolation(problem jsonschema.ErrorKind) string {
	switch problem := problem.(type) {
	case *kind.Pattern:
		return "does not match the pattern " + problem.Want
	case *kind.Format:
		return "is not a valid " + problem.Want
	}
	return problem.LocalizedString(message.NewPrinter(language.English))
}
