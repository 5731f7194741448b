package sops

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"

	"github.com/preflux/preflux/object"
)

func isCiphertext(text string) bool { return strings.HasPrefix(text, "ENC[AES256_GCM,") }

// A Decryptor opens the encrypted parts of one build. It is not safe for
// concurrent use.
type Decryptor struct {
	// Keys may be nil, which leaves a placeholder for each encrypted value.
	Keys *Keys
	// Issued collects those placeholders.
	Issued []string
}

func (d *Decryptor) placeholder(key, ciphertext string) string {
	hash := sha256.Sum256([]byte(ciphertext))
	placeholder := fmt.Sprintf("%s-%x", object.Placeholder(key), hash[:4])
	d.Issued = append(d.Issued, placeholder)
	return placeholder
}

// A valueReader is the cipher with which the library reads a document's values.
type valueReader struct {
	sops.Cipher // only Decrypt is ever called

	placeholder func(key, ciphertext string) string
	key         []byte // nil gives placeholders
	name        string // names the placeholders, if the keys say nothing
	secret      bool   // the values under data are base64

	asked   map[string]bool // if set, collects the paths
	failure error           // the library puts plaintext in the error that it returns
}

// Decrypt implements [sops.Cipher].
func (r *valueReader) Decrypt(text string, _ []byte, path string) (plain any, err error) {
	defer func() { r.failure = err }()
	defer contain(&err)
	if r.asked != nil {
		r.asked[path] = true
	}
	steps := object.Path(strings.Split(strings.TrimSuffix(path, ":"), ":"))
	switch {
	case text == "":
		return "", nil
	case !isCiphertext(text):
		return nil, fmt.Errorf("%s is plain text, %s", steps, notAsStated)
	case r.key != nil:
		if plain, err = aes.NewCipher().Decrypt(text, r.key, path); err != nil {
			return nil, fmt.Errorf("%s %s", steps, changedSince)
		}
		return plain, nil
	case strings.HasSuffix(text, ",type:comment]"):
		return sops.Comment{}, nil
	case r.name != "":
		return r.placeholder(r.name, text), nil
	case r.secret && steps[0] == "data":
		return base64.StdEncoding.EncodeToString([]byte(r.placeholder(steps[len(steps)-1], text))), nil
	}
	return r.placeholder(steps[len(steps)-1], text), nil
}

// decryptAll decrypts a tree in place.
func (r *valueReader) decryptAll(tree sops.Tree) (err error) {
	defer contain(&err)
	switch _, err := tree.Decrypt(nil, r); {
	case err == nil:
		return nil
	case r.failure != nil:
		return r.failure
	}
	return errors.New("a number or boolean is plain, " + notAsStated)
}

// survey returns the paths that a tree's metadata says are encrypted, or an
// error if a value there is not. It spoils the tree.
func survey(tree sops.Tree) (map[string]bool, error) {
	reader := &valueReader{asked: map[string]bool{}, placeholder: new(Decryptor).placeholder}
	if err := reader.decryptAll(tree); err != nil {
		return nil, err
	}
	return reader.asked, nil
}

// These end the errors about a document that was edited without sops.
const (
	notAsStated  = "but the sops metadata says that it is encrypted"
	changedSince = "was changed, moved or renamed after it was encrypted"
)

// BlamesEdit reports whether the text of an error says that a document was edited without sops.
// Renders are cached, so only the text is left by the time that it is reported.
func BlamesEdit(failure string) bool {
	return strings.Contains(failure, notAsStated) || strings.Contains(failure, changedSince)
}
