package sops

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"filippo.io/age"
	agearmor "filippo.io/age/armor"
	"github.com/ProtonMail/go-crypto/openpgp"
	pgparmor "github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/getsops/sops/v3"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/pgp"
	"github.com/getsops/sops/v3/shamir"
)

// Keys decrypt. They are safe for concurrent use.
type Keys struct {
	age      []age.Identity
	pgp      openpgp.EntityList
	services services
	machine  bool
	// machineLocal allows the machine's own age and PGP keys.
	machineLocal bool
}

// NewKeys reads the data of a Kustomization's decryption Secret.
//
// Without machine, only its age and PGP keys are used, in memory. With machine,
// so are its credentials for Vault and the clouds, which need the network, and
// whatever the sops command would find: SOPS_AGE_*, GnuPG, the clouds' logins.
//
// The machine's age and PGP keys only stand in for a Secret that is not known.
// Flux does not have them, so they must not open what its own keys cannot.
func NewKeys(secret map[string][]byte, machine bool) (*Keys, error) {
	k := &Keys{machine: machine, machineLocal: machine && len(secret) == 0}
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		// The parsers' errors can quote a key, so none is passed on.
		switch data := secret[name]; path.Ext(name) {
		case ".agekey":
			identities, err := age.ParseIdentities(bytes.NewReader(data))
			if err != nil {
				return nil, fmt.Errorf("%s is not a list of age keys", name)
			}
			k.age = append(k.age, identities...)
		case ".asc":
			ring, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(data))
			if err != nil {
				return nil, fmt.Errorf("%s is not an armored PGP key", name)
			}
			k.pgp = append(k.pgp, ring...)
		default:
			if k.services.add(name, data) != nil {
				return nil, fmt.Errorf("%s does not hold credentials in the form that Flux reads", name)
			}
		}
	}
	return k, nil
}

// dataKey returns the key of a document's values. The library's own way to it
// falls back on the machine's keys.
func (k *Keys) dataKey(metadata sops.Metadata) ([]byte, error) {
	var shares [][]byte
	var wanted []string
	for _, group := range metadata.KeyGroups {
		if share := k.share(group); share != nil {
			shares = append(shares, share)
			continue
		}
		for _, key := range group {
			wanted = append(wanted, key.TypeToIdentifier()+" "+key.ToString())
		}
	}
	switch {
	case len(shares) == 0 || len(metadata.KeyGroups) > 1 && len(shares) < max(metadata.ShamirThreshold, 2):
		return nil, fmt.Errorf("no key fits: it is encrypted for %s", strings.Join(wanted, ", "))
	case len(metadata.KeyGroups) == 1:
		return shares[0], nil
	}
	key, err := shamir.Combine(shares)
	if err != nil {
		return nil, errMalformed
	}
	return key, nil
}

// share returns what any one key of a group holds, or nil. The Secret's own
// keys come first, then the machine's, and those that need the network last.
func (k *Keys) share(group sops.KeyGroup) []byte {
	var local, remote []keys.MasterKey
	for _, key := range group {
		switch key.(type) {
		case *sopsage.MasterKey, *pgp.MasterKey:
			if share, err := k.inMemory(key); err == nil {
				return share
			}
			if k.machineLocal {
				local = append(local, key)
			}
		default:
			remote = append(remote, key)
		}
	}
	if !k.machine {
		return nil
	}
	for _, key := range slices.Concat(local, remote) {
		k.services.authorize(key)
		if share, err := key.Decrypt(); err == nil {
			return share
		}
	}
	return nil
}

func (k *Keys) inMemory(key keys.MasterKey) ([]byte, error) {
	armored := bytes.NewReader(key.EncryptedDataKey())
	if _, isAge := key.(*sopsage.MasterKey); isAge {
		plain, err := age.Decrypt(agearmor.NewReader(armored), k.age...)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(plain)
	}
	block, err := pgparmor.Decode(armored)
	if err != nil {
		return nil, err
	}
	message, err := openpgp.ReadMessage(block.Body, k.pgp, nil, nil)
	if err != nil {
		return nil, err
	}
	const longest = 1024 // A share has 33 bytes, and the message may be compressed.
	share, err := io.ReadAll(io.LimitReader(message.UnverifiedBody, longest))
	if err == nil && !message.IsEncrypted {
		err = errors.New("not encrypted")
	}
	return share, err
}
