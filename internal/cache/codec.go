package cache

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"reflect"
	"sync"

	"github.com/preflux/preflux/internal/memo"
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

var decoders memo.Map[decoderKey, *sync.Pool]

// Encode returns a value as an entry.
func Encode[T any](value T) []byte {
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

// Decode reads what [Encode] made, which must be a T. It trusts the framing of
// data, which an entry's seal has verified.
func Decode[T any](data []byte, into *T) error {
	_, err := decodeFirst(data, into)
	return err
}

// decodeFirst also returns the bytes that follow the value.
func decodeFirst[T any](data []byte, into *T) (rest []byte, err error) {
	length, data := binary.BigEndian.Uint32(data), data[4:]
	key := decoderKey{reflect.TypeFor[T](), string(data[:length])}
	pool := decoders.Get(key, func() *sync.Pool { return &sync.Pool{} })
	d, primed := pool.Get().(*decoder)
	if !primed {
		input := bytes.NewReader(data[:length])
		d = &decoder{gob.NewDecoder(input), input}
		if err := d.Decode(&box[T]{}); err != nil {
			return nil, err
		}
	}
	var boxed box[T]
	d.input.Reset(data[length:])
	if err := d.Decode(&boxed); err != nil {
		return nil, err
	}
	*into = boxed.Value
	used := len(data) - d.input.Len()
	// A decoder keeps a copy of the last message, so only small ones are worth it.
	d.input.Reset(nil)
	if used < 1<<20 {
		pool.Put(d)
	}
	return data[used:], nil
}
