package sops

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/logging"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/stores/yaml"
	"github.com/sirupsen/logrus"
)

// marker returns the text by which Flux knows an encrypted document.
func marker(format formats.Format) []byte {
	switch format {
	case formats.Yaml:
		return []byte("mac: ENC[")
	case formats.Dotenv:
		return []byte("sops_mac=ENC[")
	case formats.Ini:
		return []byte("[sops]")
	default:
		return []byte(`"mac": "ENC[`)
	}
}

func detect(data []byte) (_ formats.Format, found bool) {
	if bytes.Contains(data, []byte("ENC[")) {
		for _, format := range []formats.Format{formats.Yaml, formats.Json, formats.Dotenv, formats.Ini} {
			if bytes.Contains(data, marker(format)) {
				return format, true
			}
		}
	}
	return formats.Binary, false
}

// IsDocument reports whether data is a file that SOPS encrypted, in any format.
func IsDocument(data []byte) bool {
	_, found := detect(data)
	return found
}

func formatOf(name string) formats.Format {
	if strings.HasSuffix(name, ".dockerconfigjson") {
		return formats.Json
	}
	return formats.FormatForPath(name)
}

// File decrypts a patch or a secret generator's input, which env says is one of
// its envs. A file that is not encrypted is returned as it is.
func (d *Decryptor) File(name string, data []byte, env bool) ([]byte, error) {
	format := formatOf(name)
	switch {
	case format == formats.Binary && env:
		format = formats.Dotenv
	case format == formats.Binary:
		// Flux goes by the key in "values.yaml=values.enc", which says what the
		// content says.
		format, _ = detect(data)
		if format == formats.Json && isEnvelope(data) {
			format = formats.Binary
		}
	}
	if !bytes.Contains(data, marker(format)) {
		return data, nil
	}
	plain, err := d.document(path.Base(name), data, format, format)
	if err != nil {
		return nil, fmt.Errorf("%s does not decrypt: %w", name, err)
	}
	return plain, nil
}

// isEnvelope reports whether data is the JSON in which sops wraps a binary file.
func isEnvelope(data []byte) bool {
	tree, err := load(data, formats.Json)
	return err == nil && len(tree.Branches) == 1 && len(tree.Branches[0]) == 1 && tree.Branches[0][0].Key == "data"
}

func store(format formats.Format) sops.Store {
	settings := config.NewStoresConfig()
	switch format {
	case formats.Yaml:
		return yaml.NewStore(&settings.YAML)
	case formats.Json:
		return json.NewStore(&settings.JSON)
	case formats.Dotenv:
		return dotenv.NewStore(&settings.Dotenv)
	case formats.Ini:
		return ini.NewStore(&settings.INI)
	default:
		return json.NewBinaryStore(&settings.JSONBinary)
	}
}

// silence stops the library from printing a file's comments to stderr.
var silence sync.Once

// The library's own errors quote the lines that they are about.
var errMalformed = errors.New("it is not a well-formed SOPS document")

// contain turns a panic, which odd documents cause in the library, into an error.
func contain(err *error) {
	if recover() != nil {
		*err = errMalformed
	}
}

func load(data []byte, format formats.Format) (tree sops.Tree, err error) {
	defer contain(&err)
	silence.Do(func() { logging.SetLevel(logrus.PanicLevel) })
	if tree, err = store(format).LoadEncryptedFile(data); err != nil {
		return tree, errMalformed
	}
	return tree, nil
}

// document decrypts data and writes it in the format that its name asks for.
func (d *Decryptor) document(name string, data []byte, from, to formats.Format) (plain []byte, err error) {
	defer contain(&err)
	tree, err := load(data, from)
	if err != nil {
		return nil, err
	}
	reader := &valueReader{placeholder: d.placeholder}
	if to == formats.Binary {
		reader.name = name
	}
	if d.Keys != nil {
		if reader.key, err = d.Keys.dataKey(tree.Metadata); err != nil {
			return nil, err
		}
	}
	for _, branch := range tree.Branches {
		reader.secret = slices.ContainsFunc(branch, func(item sops.TreeItem) bool {
			return item.Key == "kind" && item.Value == "Secret"
		})
		if err := reader.decryptAll(sops.Tree{
			Branches: sops.TreeBranches{branch}, Metadata: tree.Metadata,
		}); err != nil {
			return nil, err
		}
	}
	if plain, err = store(to).EmitPlainFile(tree.Branches); err != nil {
		return nil, errors.New("its content does not fit the format that the extension of its name asks for")
	}
	return plain, nil
}
