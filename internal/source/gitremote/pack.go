package gitremote

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/preflux/preflux/internal/limit"
)

const (
	// expansion is how many times the archive limit a pack may unpack to. It is
	// never all in memory, and a large project is often cloned for one directory.
	expansion = 10

	nameCost = 2048 // what a name counts for, at least; an object counts for a quarter
)

// A budget bounds what a pack unpacks to.
type budget struct {
	limits limit.Limits
	spent  int64
}

func (b *budget) charge(size int64) error {
	most := b.limits.ArchiveSize
	if size > most || size < 0 {
		return &limit.Error{What: "the commit holds a file larger than " + limit.Bytes(most), Flag: "max-archive-size"}
	}
	b.spent += size
	if b.spent/expansion > most {
		return &limit.Error{
			What: fmt.Sprintf("the commit unpacks to more than %d times %s", expansion, limit.Bytes(most)),
			Flag: "max-archive-size",
		}
	}
	return nil
}

// admit charges for every object in a pack, since go-git's parser knows no limits.
func (b *budget) admit(ctx context.Context, pack []byte) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return damaged(err)
	}
	var delta bytes.Buffer
	for ; count > 0 && ctx.Err() == nil; count-- {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return damaged(err)
		}
		if err := b.charge(max(header.Length, nameCost/4)); err != nil {
			return err
		}
		delta.Reset()
		content := io.Discard
		if header.Type.IsDelta() {
			content = &delta
		}
		if _, _, err := scanner.NextObject(content); err != nil {
			return damaged(err)
		}
		// A delta begins with the sizes of its base and of its result.
		_, n := binary.Uvarint(delta.Bytes())
		size, _ := binary.Uvarint(delta.Bytes()[max(n, 0):])
		if err := b.charge(int64(min(size, 1<<62))); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func damaged(cause error) error { return fmt.Errorf("the download is damaged: %w", cause) }

// indexOf files each object of a pack under the hash of its content. A commit's id
// thereby vouches for every file that is found through it.
func indexOf(pack []byte) ([]byte, error) {
	writer := new(idxfile.Writer)
	parser, err := packfile.NewParser(packfile.NewScanner(bytes.NewReader(pack)), writer)
	if err != nil {
		return nil, err
	}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	index, err := writer.Index()
	if err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	_, err = idxfile.NewEncoder(&encoded).Encode(index)
	return encoded.Bytes(), err
}

func openPack(pack, encodedIndex []byte) (*packfile.Packfile, error) {
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(bytes.NewReader(encodedIndex)).Decode(index); err != nil {
		return nil, err
	}
	file := packInMemory{data: bytes.NewReader(pack)}
	return packfile.NewPackfileWithCache(index, nil, file, cache.NewObjectLRU(8*cache.MiByte), 0), nil
}

// packInMemory is as much of a file as go-git needs to read a pack.
type packInMemory struct {
	billy.File
	data *bytes.Reader
}

func (f packInMemory) Read(p []byte) (int, error) { return f.data.Read(p) }
func (f packInMemory) Seek(offset int64, whence int) (int64, error) {
	return f.data.Seek(offset, whence)
}
