package cache

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"reflect"
	"sync"

	"github.com/preflux/preflux/internal/once"
)

// A gob stream describes its types once, and a decoder then compiles them, which
// takes longer than decoding most entries. So an entry is a preamble, which
// describes the types by an empty value, and then the value. A decoder that has
// read a preamble serves all the entries that begin with it.

// A box lets any value be sent, nil pointers too.
type box[T any] struct{ Value T }

type decoder struct {
	*gob.Decoder
	input *bytes.Reader
}

type decoderKey struct {
	of       reflect.Type
	preamble string
}

var decoders once.Map[decoderKey, *sync.Pool]

func encode[T any](value T) []byte {
	const lengthSize = 4
	data := bytes.NewBuffer(make([]byte, lengthSize))
	encoder := gob.NewEncoder(data)
	err := encoder.Encode(box[T]{})
	binary.BigEndian.PutUint32(data.Bytes(), uint32(data.Len()-lengthSize))
	if err == nil {
		err = encoder.Encode(box[T]{value})
	}
	if err != nil {
		panic("cache: " + err.Error()) // The type cannot be stored, whatever the input.
	}
	return data.Bytes()
}

// decode trusts the framing of data, which the entry's seal has verified.
func decode[T any](data []byte, into *T) bool {
	length, data := binary.BigEndian.Uint32(data), data[4:]
	pool := decoders.Get(decoderKey{reflect.TypeFor[T](), string(data[:length])}, func() *sync.Pool { return &sync.Pool{} })
	d, primed := pool.Get().(*decoder)
	if !primed {
		d = &decoder{input: bytes.NewReader(data[:length])}
		if d.Decoder = gob.NewDecoder(d.input); d.Decode(&box[T]{}) != nil {
			return false
		}
	}
	var boxed box[T]
	if d.input.Reset(data[length:]); d.Decode(&boxed) != nil {
		return false
	}
	*into = boxed.Value
	// A decoder keeps a copy of the last message, so only small ones are worth it.
	if d.input.Reset(nil); len(data) < 1<<20 {
		pool.Put(d)
	}
	return true
}
