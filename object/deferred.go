package object

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minlz"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/internal/plainyaml"
)

// The OpenAPI schemas of CustomResourceDefinitions are most of what charts
// produce, and a run seldom looks inside them. So they are cut out of the YAML
// before it is parsed, and stay text until somebody asks.

const (
	schemaKey = "openAPIV3Schema"
	// placeholder, with a number, stands where a schema was cut out.
	placeholder = "deferred-schema-of-preflux-"
	// schemaIndent is the column of a schema's keys in what EncodeYAML writes.
	schemaIndent = 8
)

type deferredSchema struct {
	version string // the index in spec.versions
	// content is the text, which isPacked says is compressed.
	content  string
	isPacked bool
}

// text returns an indented block that plainyaml has checked, or JSON.
func (d deferredSchema) text() string {
	if !d.isPacked {
		return d.content
	}
	text, _ := minlz.Decode(nil, asBytes(d.content)) // What does not unpack does not parse, which Err reports.
	return asString(text)
}

// packed returns the schema compressed, so that a cache entry is quick to read. One that is too large
// for the compressor stays as it is.
func (d deferredSchema) packed() deferredSchema {
	if d.isPacked {
		return d
	}
	content, err := minlz.Encode(nil, asBytes(d.content), minlz.LevelFastest)
	if err != nil {
		return d
	}
	return deferredSchema{version: d.version, content: asString(content), isPacked: true}
}

func (d deferredSchema) hasSameText(other deferredSchema) bool {
	return d == other || d.version == other.version && d.text() == other.text()
}

// Schemas are the blocks that [CutSchemas] took out of a document.
type Schemas []string

// CutSchemas returns a YAML document with a placeholder for each large
// openAPIV3Schema block that is safe to parse apart from it. roundTrip says that
// Flux passes the document through kustomize, which reads YAML 1.2; blocks that
// this would change are left in.
//
// Parse the rest, and give the result to [Schemas.Fit] and [Schemas.New].
func CutSchemas(document string, roundTrip bool) (rest string, cut Schemas) {
	if strings.Contains(document, placeholder) {
		return document, nil
	}
	dialect := plainyaml.Kubernetes
	if roundTrip {
		dialect = plainyaml.RoundTrip
	}
	rest = plainyaml.CutBlocks(document, schemaKey, dialect, func(block string) string {
		cut = append(cut, block)
		return placeholder + strconv.Itoa(len(cut)-1)
	})
	return rest, cut
}

// Fit reports whether fields are a CustomResourceDefinition with each
// placeholder where a version's schema belongs. If not, the cut was not what it
// seemed, and the whole document has to be parsed.
func (s Schemas) Fit(fields map[string]any) bool {
	return len(s) == 0 || String(fields, "apiVersion") == "apiextensions.k8s.io/v1" &&
		String(fields, "kind") == "CustomResourceDefinition" && len(s.locate(fields)) == len(s)
}

func (s Schemas) locate(fields map[string]any) (found []deferredSchema) {
	for i, version := range List(fields, "spec", "versions") {
		if len(found) < len(s) && String(version, "schema", schemaKey) == placeholder+strconv.Itoa(len(found)) {
			found = append(found, deferredSchema{version: strconv.Itoa(i), content: s[len(found)]})
		}
	}
	return found
}

// New is like the function [New], for fields that fit. It takes the placeholders
// out of them.
func (s Schemas) New(fields map[string]any) (*Object, error) {
	if !s.Fit(fields) {
		return nil, fmt.Errorf("the schemas of %s were lost", String(fields, "metadata", "name"))
	}
	schemas := s.locate(fields)
	for _, schema := range schemas {
		delete(schema.parent(fields), schemaKey)
	}
	o, err := New(fields)
	if err == nil {
		o.schemas = schemas
	}
	return o, err
}

func (d deferredSchema) parent(fields map[string]any) map[string]any {
	return Map(fields, "spec", "versions", d.version, "schema")
}

// expand returns the JSON of the whole object.
func (o *Object) expand() (data []byte, err error) {
	fields := o.Outline()
	for _, schema := range o.schemas {
		value, problem := schema.decode()
		if problem != nil {
			err = fmt.Errorf("%s: spec.versions[%s].schema.%s: %w", o.ID(), schema.version, schemaKey, problem)
			continue
		}
		schema.parent(fields)[schemaKey] = value
	}
	data, problem := EncodeJSON(fields)
	if problem != nil {
		return o.json, problem
	}
	return data, err
}

// splice returns the outline as YAML, with the schemas' text put back in.
func (o *Object) splice() ([]byte, error) {
	fields, size := o.Outline(), 0
	texts := make([]string, len(o.schemas))
	for i, schema := range o.schemas {
		schema.parent(fields)[schemaKey] = placeholder
		texts[i] = schema.text()
		size += len(texts[i])
	}
	outline, err := EncodeYAML(fields)
	if err != nil {
		return nil, err
	}
	parts := bytes.Split(outline, []byte(" "+placeholder+"\n"))
	if len(parts) != len(o.schemas)+1 || strings.HasPrefix(texts[0], "{") {
		if err := o.Err(); err != nil {
			return nil, err
		}
		return EncodeYAML(o.Fields())
	}
	out := make([]byte, 0, len(outline)+size)
	for i, text := range texts {
		out = appendIndented(append(append(out, parts[i]...), '\n'), text)
	}
	return append(out, parts[len(o.schemas)]...), nil
}

// appendIndented appends a block, moved so that its first line is at schemaIndent.
func appendIndented(out []byte, block string) []byte {
	shift := schemaIndent - plainyaml.IndentOf(block)
	if shift == 0 {
		return append(out, block...)
	}
	padding := strings.Repeat(" ", max(shift, 0))
	for line := range strings.Lines(block) {
		if shift < 0 {
			line = line[min(-shift, plainyaml.IndentOf(line)):]
		} else if line != "\n" {
			out = append(out, padding...)
		}
		out = append(out, line...)
	}
	return out
}

func (d deferredSchema) decode() (value any, err error) {
	text := d.text()
	if strings.HasPrefix(text, "{") {
		err = kjson.Unmarshal(asBytes(text), &value)
		return value, err
	}
	value, ok := plainyaml.Read(text, plainyaml.Kubernetes)
	if !ok || text == "" {
		return nil, errors.New("it is not the YAML that was checked")
	}
	return value, nil
}

// DefersSchema reports whether [Object.Outline] leaves out the schema of one of a
// CustomResourceDefinition's versions, given by its index.
func (o *Object) DefersSchema(version int) bool { return o.deferredIndex(version) >= 0 }

func (o *Object) deferredIndex(version int) int {
	return slices.IndexFunc(o.schemas, func(d deferredSchema) bool { return d.version == strconv.Itoa(version) })
}

// Schema returns the schema of one version, or nil. It parses no other, and keeps none.
func (o *Object) Schema(version int) map[string]any {
	i := o.deferredIndex(version)
	if i < 0 {
		return Map(o.Outline(), "spec", "versions", strconv.Itoa(version), "schema", schemaKey)
	}
	value, _ := o.schemas[i].decode() // Err reports a schema that does not parse.
	return Map(value)
}

// CutJSONSchemas is [CutSchemas] for one object in valid JSON, of any size of schema.
func CutJSONSchemas(document []byte) (rest []byte, cut Schemas) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true),
		jsontext.AllowInvalidUTF8(true))
	done := 0
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return append(rest, document[done:]...), cut
		}
		const depth = 5 // of spec.versions[].schema
		if decoder.StackDepth() != depth || token.Kind() != '"' || token.String() != schemaKey ||
			decoder.PeekKind() != '{' {
			continue
		}
		schema, err := decoder.ReadValue()
		if err != nil {
			return document, nil
		}
		end := int(decoder.InputOffset())
		rest = fmt.Appendf(append(rest, document[done:end-len(schema)]...), `"%s%d"`, placeholder, len(cut))
		cut = append(cut, string(schema))
		done = end
	}
}
