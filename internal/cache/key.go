package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"regexp"
	"sync"
)

// A Key is a hash of everything that an entry was made from.
type Key [sha256.Size]byte

// KeyOf returns the key of a list of texts.
func KeyOf(parts ...string) Key { return Key{}.With(parts...) }

// With returns the key of k followed by more texts.
func (k Key) With(parts ...string) Key {
	hash := sha256.New()
	hash.Write(k[:])
	var length [binary.MaxVarintLen64]byte
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(length[:0], uint64(len(part))))
		hash.Write([]byte(part)) //nolint:mirror // Unlike io.WriteString, this copies nothing.
	}
	return Key(hash.Sum(k[:0]))
}

// Part returns k in the form that [KeyOf] and [Key.With] take.
func (k Key) Part() string { return string(k[:]) }

func forThisBuild(key Key) Key { return key.With(buildID()) }

// buildID tells one build of the program from another. Without a readable
// executable, entries are shared with no other process.
var buildID = sync.OnceValue(func() string {
	name, _ := os.Executable()
	file, err := os.Open(name)
	if err != nil {
		return rand.Text()
	}
	defer file.Close()
	id, err := identify(file)
	if err != nil {
		return rand.Text()
	}
	return id
})

// identify hashes as much of an executable as it takes. The linker puts a hash of
// the whole build near the start of the file on every platform, unless -buildid
// gives it another text.
func identify(executable io.Reader) (string, error) {
	start, err := io.ReadAll(io.LimitReader(executable, 64<<10))
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	hash.Write(start)
	goBuildID := regexp.MustCompile(`Go(\x00\x00| build ID: ")([\w-]{20}/){3}[\w-]{20}`)
	if !goBuildID.Match(start) {
		_, err = io.Copy(hash, executable)
	}
	return string(hash.Sum(nil)), err
}
