package gitremote

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/preflux/preflux/internal/limit"
)

// A Snapshot is the files of a commit. Its exported fields are all of it, so it
// can be stored. It is safe for concurrent use.
type Snapshot struct {
	Entries []Entry
	Pack    Pack
}

// An Entry is a file, a symbolic link or a submodule.
type Entry struct {
	Name      string // from the top of the repository
	IsLink    bool
	Submodule string // its commit
	Offset    int64  // in the pack
	Size      int64
}

// Read returns a file's content, or a link's target.
func (s *Snapshot) Read(entry Entry) ([]byte, error) {
	_, data, err := s.Pack.read(entry.Offset, nil, 0)
	return data, err
}

func newSnapshot(ctx context.Context, data []byte, commit plumbing.Hash, limits limit.Limits) (*Snapshot, error) {
	x, err := indexPack(ctx, data, limits)
	if err != nil {
		return nil, err
	}
	if x.objects[commit].kind != plumbing.CommitObject {
		return nil, ErrNoCommit
	}
	text, err := x.object(commit)
	if err != nil {
		return nil, err
	}
	top, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("tree ")), []byte("\n"))
	snapshot := &Snapshot{Pack: x.Pack}
	if err := snapshot.list(x, plumbing.NewHash(string(top)), ""); err != nil {
		return nil, err
	}
	return snapshot, nil
}

// list adds the entries of a tree. Each is a mode, a space, a name, a zero byte
// and an id.
func (s *Snapshot) list(x *packIndex, id plumbing.Hash, prefix string) error {
	data, err := x.object(id)
	for err == nil && len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		if len(rest) < len(id) || name == "" || name == "." || name == ".." || strings.Contains(name, "/") ||
			len(prefix) > 4096 {
			return fmt.Errorf("the commit has the invalid name %.100q", prefix+name)
		}
		id, data = plumbing.Hash(rest), rest[len(id):]
		// Trees that repeat one another can name far more files than they hold.
		if err := x.charge(nameCost + int64(len(prefix))); err != nil {
			return err
		}
		switch object, found := x.objects[id]; {
		case mode == "160000":
			s.Entries = append(s.Entries, Entry{Name: prefix + name, Submodule: id.String()})
		case !found:
			err = fmt.Errorf("the download lacks %s", prefix+name)
		case object.kind == plumbing.TreeObject:
			err = s.list(x, id, prefix+name+"/")
		default:
			s.Entries = append(s.Entries, Entry{
				Name: prefix + name, IsLink: mode == "120000", Offset: object.offset, Size: object.size,
			})
		}
	}
	return err
}
