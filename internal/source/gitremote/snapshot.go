package gitremote

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/preflux/preflux/internal/limit"
)

// A Snapshot is the files of a commit. Its exported fields are all of it, so it
// can be stored. It is safe for concurrent use.
type Snapshot struct {
	Committed   time.Time
	Entries     []Entry
	Pack, Index []byte

	mu      sync.Mutex
	objects *packfile.Packfile // opened at the first read
}

// An Entry is a file, a symbolic link or a submodule.
type Entry struct {
	Name        string // from the top of the repository
	ID          string // of the blob, or of a submodule's commit
	IsLink      bool
	IsSubmodule bool
}

// Read returns a file's content, or a link's target.
func (s *Snapshot) Read(entry Entry) ([]byte, error) {
	blob, err := s.object(plumbing.NewHash(entry.ID))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", entry.Name, damaged(err))
	}
	content, err := blob.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data := make([]byte, blob.Size())
	_, err = io.ReadFull(content, data)
	return data, err
}

func (s *Snapshot) object(id plumbing.Hash) (_ plumbing.EncodedObject, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects == nil {
		if s.objects, err = openPack(s.Pack, s.Index); err != nil {
			return nil, err
		}
	}
	return s.objects.Get(id)
}

// newSnapshot finds a commit in a pack. If the pack has the commit but not its
// trees, the error is a [plumbing.ErrObjectNotFound].
func newSnapshot(ctx context.Context, pack []byte, id plumbing.Hash, limits limit.Limits) (*Snapshot, error) {
	budget := &budget{limits: limits}
	if err := budget.admit(ctx, pack); err != nil {
		return nil, err
	}
	index, err := indexOf(pack)
	if err != nil {
		return nil, damaged(err)
	}
	s := &Snapshot{Pack: pack, Index: index}
	var commit object.Commit
	if found, err := s.object(id); err != nil || commit.Decode(found) != nil {
		return nil, ErrNoCommit
	}
	s.Committed = commit.Committer.When.UTC()
	if err := s.list(commit.TreeHash, "", budget); err != nil {
		return nil, err
	}
	return s, nil
}

// list adds the entries of a tree.
func (s *Snapshot) list(id plumbing.Hash, prefix string, budget *budget) error {
	var tree object.Tree
	found, err := s.object(id)
	if err == nil {
		err = tree.Decode(found)
	}
	if err != nil {
		return damaged(err)
	}
	for _, entry := range tree.Entries {
		name := entry.Name
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") || len(prefix) > 4096 {
			return fmt.Errorf("the commit has the invalid name %.100q", prefix+name)
		}
		// Trees that repeat one another can name far more files than they hold.
		if err := budget.charge(nameCost + int64(len(prefix)+len(name))); err != nil {
			return err
		}
		if entry.Mode != filemode.Dir {
			s.Entries = append(s.Entries, Entry{
				Name: prefix + name, ID: entry.Hash.String(),
				IsLink: entry.Mode == filemode.Symlink, IsSubmodule: entry.Mode == filemode.Submodule,
			})
		} else if err := s.list(entry.Hash, prefix+name+"/", budget); err != nil {
			return err
		}
	}
	return nil
}
