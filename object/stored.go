package object

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// AppendStored appends objects in the form that [ReadStored] takes. It has each
// identity beside the JSON, so that reading parses nothing. The form may change
// with any release.
func AppendStored(data []byte, objects ...*Object) []byte {
	const roomForIdentity = 256
	size := 0
	for _, o := range objects {
		size += len(o.json) + roomForIdentity
	}
	data = slices.Grow(data, size)
	number := func(n int) { data = binary.AppendVarint(data, int64(n)) }
	text := func(part string) {
		number(len(part))
		data = append(data, part...)
	}
	for _, o := range objects {
		for _, part := range []string{o.APIVersion, o.Kind, o.Namespace, o.Name, strings.Join(o.Placeholders, " ")} {
			text(part)
		}
		number(int(o.Role))
		number(len(o.schemas))
		for _, schema := range o.schemas {
			schema = schema.packed()
			text(schema.version)
			text(schema.content)
			text(strconv.FormatBool(schema.isPacked))
		}
		number(len(o.json))
		data = append(data, o.json...)
	}
	return data
}

// ReadStored reverses [AppendStored]. The objects share data, which must never be modified again.
func ReadStored(data []byte) ([]*Object, error) {
	var objects []*Object
	for r := (storedReader{data: data}); len(r.data) > 0; {
		o := &Object{}
		if err := r.read(o); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}

type storedReader struct {
	data        []byte
	isTruncated bool
}

func (r *storedReader) read(o *Object) error {
	o.APIVersion, o.Kind, o.Namespace, o.Name = r.text(), r.text(), r.text(), r.text()
	o.Placeholders = o.Placeholders.With(strings.Fields(r.text())...)
	o.Role = Role(r.number()) //nolint:gosec // It was one.
	for range r.number() {
		schema := deferredSchema{version: r.text(), content: r.text(), isPacked: r.text() == "true"}
		o.schemas = append(o.schemas, schema)
	}
	o.json = r.bytes()
	if r.isTruncated {
		return errors.New("object: truncated encoding")
	}
	return nil
}

// number reads one that is no larger than the rest of the data.
func (r *storedReader) number() int {
	value, size := binary.Varint(r.data)
	if size <= 0 || value < 0 || value > int64(len(r.data)-size) {
		r.isTruncated = true
		return 0
	}
	r.data = r.data[size:]
	return int(value)
}

func (r *storedReader) bytes() []byte {
	size := r.number()
	part := r.data[:size:size]
	r.data = r.data[size:]
	return part
}

func (r *storedReader) text() string { return asString(r.bytes()) }

// asString views bytes that are never modified as a string.
func asString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// asBytes views a string as bytes, which must not be modified.
func asBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// GobEncode implements [encoding/gob.GobEncoder].
func (o *Object) GobEncode() ([]byte, error) { return AppendStored(nil, o), nil }

// GobDecode reverses [Object.GobEncode].
func (o *Object) GobDecode(data []byte) error {
	return (&storedReader{data: bytes.Clone(data)}).read(o)
}
