package gitremote

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // Git's object ids
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/preflux/preflux/internal/limit"
)

const (
	// expansion is how many times the archive limit a pack may unpack to. It is
	// never all in memory, and a large project is often cloned for one directory.
	expansion = 10

	nameCost   = 2048     // what an object or a name counts for, at least
	recentSize = 32 << 20 // bytes of objects kept at hand while resolving deltas
	maxChain   = 4095     // Git's own limit on deltas upon deltas
)

// A Pack is a packfile whose objects are read by their offsets.
type Pack struct {
	Data  []byte
	Bases map[int64]int64 // for each delta, the object that it applies to
}

type unpacked struct {
	kind plumbing.ObjectType
	data []byte
}

// read returns an object. It takes shortcuts through recent, which may be nil.
func (p *Pack) read(offset int64, recent map[int64]unpacked, depth int) (plumbing.ObjectType, []byte, error) {
	if object, found := recent[offset]; found {
		return object.kind, object.data, nil
	}
	scanner := packfile.NewScanner(bytes.NewReader(p.Data))
	header, err := scanner.SeekObjectHeader(offset)
	if err != nil {
		return 0, nil, err
	}
	content := bytes.NewBuffer(make([]byte, 0, header.Length))
	if _, _, err := scanner.NextObject(struct{ io.Writer }{content}); err != nil || !header.Type.IsDelta() {
		return header.Type, content.Bytes(), err
	}
	if depth > maxChain {
		return 0, nil, errors.New("too many deltas upon deltas")
	}
	kind, base, err := p.read(p.Bases[offset], recent, depth+1)
	if err != nil {
		return 0, nil, err
	}
	data, err := packfile.PatchDelta(base, content.Bytes())
	return kind, data, err
}

// A packIndex says where each object is. go-git's parser would do, but it
// inflates everything twice and knows no limits.
type packIndex struct {
	Pack
	objects map[plumbing.Hash]location
	limits  limit.Limits
	size    int64

	// Deltas wait here for their base, which they name by offset or by id.
	onOffset map[int64][]int64
	onID     map[plumbing.Hash][]int64
}

type location struct {
	kind         plumbing.ObjectType
	offset, size int64
}

func indexPack(ctx context.Context, data []byte, limits limit.Limits) (*packIndex, error) {
	x := &packIndex{
		Pack: Pack{data, map[int64]int64{}}, objects: map[plumbing.Hash]location{}, limits: limits,
		onOffset: map[int64][]int64{}, onID: map[plumbing.Hash][]int64{},
	}
	whole, err := x.scan(ctx)
	recent, held := map[int64]unpacked{}, 0
	// Depth first, so that a delta's base has just been read.
	for stack := whole; err == nil && len(stack) > 0; err = ctx.Err() {
		base := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, offset := range append(x.onOffset[base.offset], x.onID[base.id]...) {
			if held > recentSize {
				recent, held = map[int64]unpacked{}, 0
			}
			x.Bases[offset] = base.offset
			for _, at := range []int64{base.offset, offset} {
				kind, data, err := x.read(at, recent, 0)
				if err != nil {
					return nil, fmt.Errorf("the download is damaged: %w", err)
				}
				recent[at], held = unpacked{kind, data}, held+len(data)
			}
			stack = append(stack, x.add(offset, recent[offset]))
		}
		delete(x.onID, base.id)
	}
	if _, pastLimit := errors.AsType[*limit.Error](err); err != nil && !pastLimit && ctx.Err() == nil {
		err = fmt.Errorf("the download is damaged: %w", err)
	}
	return x, err
}

type placed struct {
	offset int64
	id     plumbing.Hash
}

// scan reads the pack through, and returns the objects that are not deltas.
func (x *packIndex) scan(ctx context.Context) (whole []placed, err error) {
	scanner := packfile.NewScanner(bytes.NewReader(x.Data))
	_, count, err := scanner.Header()
	var content bytes.Buffer
	for ; err == nil && count > 0; count, err = count-1, ctx.Err() {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return nil, err
		}
		if err := x.charge(max(header.Length, nameCost/4)); err != nil {
			return nil, err
		}
		content.Reset()
		if _, _, err := scanner.NextObject(&content); err != nil {
			return nil, err
		}
		switch header.Type {
		case plumbing.OFSDeltaObject:
			x.onOffset[header.OffsetReference] = append(x.onOffset[header.OffsetReference], header.Offset)
		case plumbing.REFDeltaObject:
			x.onID[header.Reference] = append(x.onID[header.Reference], header.Offset)
		default:
			whole = append(whole, x.add(header.Offset, unpacked{header.Type, content.Bytes()}))
			continue
		}
		// A delta begins with the sizes of its base and of its result.
		_, n := binary.Uvarint(content.Bytes())
		size, _ := binary.Uvarint(content.Bytes()[max(n, 0):])
		if err := x.charge(int64(min(size, 1<<62))); err != nil {
			return nil, err
		}
	}
	return whole, err
}

// add files an object under the hash of its content. A commit's id thereby
// vouches for every file that is found through it.
func (x *packIndex) add(offset int64, object unpacked) placed {
	hash := sha1.New() //nolint:gosec // Git's object ids
	_, _ = fmt.Fprintf(hash, "%s %d\x00", object.kind, len(object.data))
	hash.Write(object.data)
	id := plumbing.Hash(hash.Sum(nil))
	x.objects[id] = location{object.kind, offset, int64(len(object.data))}
	return placed{offset, id}
}

func (x *packIndex) object(id plumbing.Hash) ([]byte, error) {
	at, found := x.objects[id]
	if !found {
		return nil, fmt.Errorf("the download lacks object %s", id)
	}
	_, data, err := x.read(at.offset, nil, 0)
	return data, err
}

func (x *packIndex) charge(size int64) error {
	most := x.limits.ArchiveSize
	if size > most || size < 0 {
		return &limit.Error{What: "the commit holds a file larger than " + limit.Bytes(most), Flag: "max-archive-size"}
	}
	x.size += size
	if x.size/expansion > most {
		return &limit.Error{
			What: fmt.Sprintf("the commit unpacks to more than %d times %s", expansion, limit.Bytes(most)),
			Flag: "max-archive-size",
		}
	}
	return nil
}
