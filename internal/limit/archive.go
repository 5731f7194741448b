package limit

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"
)

// An Unpacking counts what comes out of some archives against the limit on their size.
type Unpacking struct {
	What   string // such as "the chart"
	Limits Limits

	charged  int64
	streamed int64 // bytes of tar, headers included
}

// An Entry is one of an archive.
type Entry struct {
	*tar.Header
	Data []byte
}

// Charge counts bytes that are about to be unpacked.
func (u *Unpacking) Charge(size int64) error {
	if size > u.Limits.ArchiveSize-u.charged {
		return u.tooLarge()
	}
	u.charged += size
	return nil
}

func (u *Unpacking) tooLarge() error {
	return &Error{What: u.What + " unpacks to more than " + Bytes(u.Limits.ArchiveSize), Flag: "max-archive-size"}
}

// Entries yields the entries of a .tar.gz file, and stops after an error. Their names
// are as the archive has them, and may lead anywhere.
func (u *Unpacking) Entries(archive []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		unzipped, err := gzip.NewReader(bytes.NewReader(archive))
		if err != nil {
			yield(Entry{}, fmt.Errorf("%s is not a .tar.gz file: %w", u.What, err))
			return
		}
		entries := tar.NewReader(countedStream{unzipped, u})
		for {
			entry, err := u.next(entries)
			if errors.Is(err, io.EOF) || !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

func (u *Unpacking) next(entries *tar.Reader) (Entry, error) {
	header, err := entries.Next()
	if errors.Is(err, io.EOF) {
		return Entry{}, err
	}
	if err != nil {
		return Entry{}, u.damaged(err)
	}
	size := max(header.Size, 0)
	if err := u.Charge(size); err != nil {
		return Entry{}, err
	}
	if !header.FileInfo().Mode().IsRegular() || header.Typeflag == tar.TypeLink {
		return Entry{Header: header}, nil
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(entries, data); err != nil {
		return Entry{}, u.damaged(err)
	}
	return Entry{header, data}, nil
}

func (u *Unpacking) damaged(cause error) error {
	if breach, isLimit := errors.AsType[*Error](cause); isLimit {
		return breach
	}
	return fmt.Errorf("the archive of %s is damaged: %s", u.What, cause.Error())
}

// A countedStream bounds the headers, of which the tar reader takes any number in a
// row before it returns an entry.
type countedStream struct {
	from io.Reader
	of   *Unpacking
}

func (s countedStream) Read(into []byte) (int, error) {
	const headersPerContent = 4
	if s.of.streamed/headersPerContent > s.of.Limits.ArchiveSize {
		return 0, s.of.tooLarge()
	}
	n, err := s.from.Read(into)
	s.of.streamed += int64(n)
	return n, err
}
