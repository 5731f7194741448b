package trace

import (
	"bytes"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/secrecy"
)

// filesForSecrets returns the files whose text does not show that it is a Secret's:
// the patches that may select one, and the inputs of secretGenerators.
func (b *build) filesForSecrets() (patches, inputs map[string]bool) {
	patches, inputs = map[string]bool{}, map[string]bool{}
	for _, layer := range b.whole().Layers {
		for _, patch := range slices.Concat(layer.Patches, layer.PatchesJson6902) { //nolint:staticcheck // deprecated, but still built
			if patch.Path != "" && mayPatchSecret(patch) {
				patches[layer.Resolve(patch.Path)] = true
			}
		}
		for _, ref := range layer.References() {
			if ref.Field[0] == "secretGenerator" {
				inputs[layer.Resolve(ref.Target)] = true
			}
		}
	}
	return patches, inputs
}

// writtenSecrets returns the secrets in the files that a build has read.
func (b *build) writtenSecrets(patches, inputs map[string]bool) []string {
	var secrets []string
	for _, name := range b.whole().Files {
		text := string(read(b.unit.Result.Files, name))
		if inputs[name] {
			secrets = append(secrets, text)
		} else {
			secrets = append(secrets, secrecy.WrittenIn(text, patches[name])...)
		}
	}
	return secrets
}

// isWritten reports whether a value is a text that the build's files have outside
// any Secret.
func (b *build) isWritten(value any) bool {
	text, isText := value.(string)
	if !isText {
		return false
	}
	patches, inputs := b.filesForSecrets()
	return slices.ContainsFunc(b.whole().Files, func(name string) bool {
		if patches[name] || inputs[name] || !bytes.Contains(read(b.unit.Result.Files, name), []byte(text)) {
			return false
		}
		lines := b.file(name).lines
		isSensitive := secrecy.Sensitive(lines)
		for i := range lines {
			if strings.Contains(lines[i], text) && !isSensitive(i) {
				return true
			}
		}
		return false
	})
}
