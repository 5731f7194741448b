package gitremote

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1" //nolint:gosec // Git's checksum
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/preflux/preflux/internal/limit"
)

// A builder writes a pack, object by object.
type builder struct {
	body  bytes.Buffer
	count uint32
}

func (b *builder) add(kind plumbing.ObjectType, content string, base ...byte) plumbing.Hash {
	header := []byte{byte(kind)<<4 | byte(len(content)&15)}
	if rest := len(content) >> 4; rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(rest))
	}
	b.body.Write(append(header, base...))
	zipped := zlib.NewWriter(&b.body)
	_, _ = zipped.Write([]byte(content))
	_ = zipped.Close()
	b.count++
	return plumbing.ComputeHash(kind, []byte(content))
}

func entry(mode, name string, id plumbing.Hash) string {
	return mode + " " + name + "\x00" + string(id[:])
}

// snapshot commits a tree and reads the pack.
func (b *builder) snapshot(t *testing.T, tree string) (*Snapshot, error) {
	commit := b.add(plumbing.CommitObject, fmt.Sprintf("tree %s\nauthor a <a> 1 +0000\ncommitter a <a> 7 +0000\n\n",
		b.add(plumbing.TreeObject, tree)))
	pack := append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), b.count), b.body.Bytes()...)
	sum := sha1.Sum(pack) //nolint:gosec // Git's checksum
	return newSnapshot(t.Context(), append(pack, sum[:]...), commit, limit.Limits{ArchiveSize: 1 << 20})
}

// addCopies adds a delta that repeats the first 255 bytes of a blob.
func (b *builder) addCopies(base plumbing.Hash, size, times int) {
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(size)), uint64(255*times))
	b.add(plumbing.REFDeltaObject, string(delta)+strings.Repeat("\x90\xff", times), base[:]...)
}

func TestSnapshotReadsFilesLinksAndDeltas(t *testing.T) {
	var b builder
	text := strings.Repeat("a", 255)
	blob := b.add(plumbing.BlobObject, text)
	b.addCopies(blob, len(text), 2)
	doubled := plumbing.ComputeHash(plumbing.BlobObject, []byte(text+text))
	dir := b.add(plumbing.TreeObject, entry("100755", "twice", doubled))
	snapshot, err := b.snapshot(t, entry("40000", "dir", dir)+entry("120000", "link", blob)+entry("160000", "sub", dir))
	if err != nil {
		t.Fatal(err)
	}
	want := []Entry{
		{Name: "dir/twice", ID: doubled.String()}, {Name: "link", ID: blob.String(), IsLink: true},
		{Name: "sub", ID: dir.String(), IsSubmodule: true},
	}
	if fmt.Sprint(snapshot.Entries) != fmt.Sprint(want) || snapshot.Committed.Unix() != 7 {
		t.Errorf("got %v at %v", snapshot.Entries, snapshot.Committed)
	}
	if data, err := snapshot.Read(want[0]); string(data) != text+text {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
}

func TestPacksPastTheLimit(t *testing.T) {
	for name, fill := range map[string]func(*builder) string{
		"a large file": func(b *builder) string {
			return entry("100644", "a", b.add(plumbing.BlobObject, strings.Repeat("a", 2<<20)))
		},
		"a small delta with a large result": func(b *builder) string {
			b.addCopies(b.add(plumbing.BlobObject, strings.Repeat("a", 255)), 255, 10_000)
			return ""
		},
		"trees that repeat one another": func(b *builder) string {
			tree := entry("100644", "a", b.add(plumbing.BlobObject, ""))
			for range 40 {
				id := b.add(plumbing.TreeObject, tree)
				tree = entry("40000", "a", id) + entry("40000", "b", id)
			}
			return tree
		},
	} {
		var b builder
		if _, err := b.snapshot(t, fill(&b)); !errors.As(err, new(*limit.Error)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNamesStayInside(t *testing.T) {
	for _, name := range []string{"..", ".", "a/../../b"} {
		var b builder
		if _, err := b.snapshot(t, entry("100644", name, b.add(plumbing.BlobObject, ""))); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestGitsMessagesAreNotQuoted(t *testing.T) {
	err := failureIn("fatal: could not read Password for 'https://token@git.test': terminal prompts disabled\n")
	if strings.Contains(err.Error(), "token") {
		t.Error(err)
	}
}
