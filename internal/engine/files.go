package engine

import (
	"crypto/sha256"
	"strconv"
	"strings"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
)

// Files are a source's artifact, and where in the repository its files are.
type Files struct {
	*source.Artifact
	// Own says that the artifact is the working tree below Top, less what is
	// ignored. Derived says that it was copied together from such a one.
	Own, Derived bool
	Top          string
	// Dir is the directory of the repository that is read in place of another source, if one is.
	Dir string

	// recipe says how the artifact was made. Within a snapshot, equal recipes give equal files.
	recipe  string
	answers memo.Map[question, string]
}

// answer sums up what reading a name gives.
func (f *Files) answer(q question) string {
	return f.answers.Get(q, func() string {
		t, err := f.Tree()
		if err != nil {
			return err.Error()
		}
		var content []byte
		switch q.Topic {
		case aboutKind:
			return strconv.Itoa(int(tree.KindOf(t, q.Subject)))
		case aboutFile:
			content, err = t.ReadFile(q.Subject)
		default:
			var entries []tree.Entry
			entries, err = t.ReadDir(q.Subject)
			for _, entry := range entries {
				content = strconv.AppendBool(append(append(content, entry.Name...), '/'), entry.IsDir)
			}
		}
		if err != nil {
			return err.Error()
		}
		sum := sha256.Sum256(content)
		return string(sum[:])
	})
}

// watchedBy returns the artifact's tree, with every read noted. An artifact
// with a digest needs no such notes: the digest is among a render's inputs.
func (f *Files) watchedBy(reads *inquiry) (tree.Tree, error) {
	t, err := f.Tree()
	if err != nil || f.Digest() != "" {
		return t, err
	}
	return watchedTree{t, reads}, nil
}

type watchedTree struct {
	tree.Tree
	reads *inquiry
}

func (w watchedTree) ReadFile(name string) ([]byte, error) {
	w.reads.ask(aboutFile, name)
	return w.Tree.ReadFile(name)
}

func (w watchedTree) ReadDir(name string) ([]tree.Entry, error) {
	w.reads.ask(aboutListing, name)
	return w.Tree.ReadDir(name)
}

// Kind keeps a question about one name from depending on all its siblings.
func (w watchedTree) Kind(name string) tree.Kind {
	w.reads.ask(aboutKind, name)
	return tree.KindOf(w.Tree, name)
}

// subject joins the parts of a question's subject, and parts splits it again.
func subject(parts ...string) string { return strings.Join(parts, "\x00") }

func parts(subject string) []string { return strings.Split(subject, "\x00") }
