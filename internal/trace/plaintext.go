package trace

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/plainyaml"
	"github.com/preflux/preflux/internal/sops"
	"github.com/preflux/preflux/result"
)

// A WrittenSecret is a Secret, or an input of a secretGenerator, as a file of the repository has it.
type WrittenSecret struct {
	// Plain has its values that are not encrypted. One that is empty, or that a variable fills in, is no secret.
	Plain         []PlainValue
	HasCiphertext bool
	// Metadata has the texts that SOPS wrote beside the data when it encrypted that, such as encrypted_regex.
	Metadata map[string]string
}

// A PlainValue is where a value is written, with the keys that lead to it and the comments on those.
type PlainValue struct {
	result.Pos
	Keys, Comments []string
}

// SecretsIn returns the Secrets in a file of the repository that a unit has read.
func (t *Tracer) SecretsIn(u *engine.Unit, file string) []WrittenSecret {
	data, _ := t.cluster.Repository.ReadFile(file) // The build has read it.
	if !bytes.Contains(data, []byte("Secret")) {
		return nil
	}
	// The unit's key does not cover a file that its artifact leaves out.
	inputs := cache.KeyOf(file, string(data))
	return engine.Share(t.cluster.Run, secretsKey(inputs), func() []WrittenSecret {
		found, _ := engine.Remember(t.cluster.Run, u, "secrets"+inputs.Part(), func() ([]WrittenSecret, error) {
			return writtenSecrets(file, data), nil
		})
		return found
	})
}

type secretsKey cache.Key

// withoutCRDs returns a file with empty lines in place of its CustomResourceDefinitions, which take long to parse.
func withoutCRDs(data []byte) []byte {
	blank := func(document string) string { return strings.Repeat("\n", strings.Count(document, "\n")) }
	return []byte(plainyaml.ReplaceDocuments(string(data), "CustomResourceDefinition", blank))
}

func writtenSecrets(file string, data []byte) (found []WrittenSecret) {
	documents, _ := parse(withoutCRDs(data))
	for _, document := range documents {
		objects := []*node{document}
		if _, items := child(document, "items"); items != nil && strings.HasSuffix(text(document, "kind"), "List") {
			objects = items.Content
		}
		for _, one := range objects {
			if text(one, "kind") != "Secret" || text(one, "apiVersion") != "v1" {
				continue
			}
			secret := WrittenSecret{Metadata: metadataOf(document)}
			for _, section := range []string{"data", "stringData"} {
				if key, entries := child(one, section); entries != nil {
					secret.add(PlainValue{Pos: result.Pos{File: file}}.below(key), entries, map[*node]bool{})
				}
			}
			found = append(found, secret)
		}
	}
	return found
}

// GeneratorInputs returns the files that the secretGenerators of a kustomization file read, and says of
// each whether it is one of the envs.
func (t *Tracer) GeneratorInputs(file string) map[string]bool {
	data, _ := t.cluster.Repository.ReadFile(file) // The build has read it.
	layer := kustomize.Layer{File: file}
	if !bytes.Contains(data, []byte("secretGenerator")) || layer.Unmarshal(data) != nil {
		return nil
	}
	inputs := map[string]bool{}
	for _, ref := range layer.References() {
		if ref.Field[0] == "secretGenerator" {
			inputs[layer.Resolve(ref.Target)] = ref.Env
		}
	}
	return inputs
}

// GeneratorInput reads such a file in the format that SOPS would take it to have.
func (t *Tracer) GeneratorInput(file string, isEnv bool) (secret WrittenSecret) {
	data, _ := t.cluster.Repository.ReadFile(file) // The build has read it.
	top := PlainValue{Pos: result.Pos{File: file, Line: 1, Column: 1}}
	if isEnv || path.Ext(file) == ".env" {
		if secret = readEnv(top, data); len(secret.Metadata) > 0 || !sops.IsDocument(data) {
			return secret
		}
		return WrittenSecret{} // It was encrypted as a whole.
	}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) {
		documents, _ := parse(data)
		for _, document := range documents {
			secret.Metadata = metadataOf(document)
			secret.add(top, document, map[*node]bool{})
		}
	} else if !sops.IsDocument(data) {
		top.Keys = []string{"data"} // SOPS puts the whole of any other file under this key.
		secret.addText(top, strings.TrimSpace(string(data)))
	}
	return secret
}

func readEnv(at PlainValue, data []byte) WrittenSecret {
	secret := WrittenSecret{Metadata: map[string]string{}}
	for i, line := range lines(data) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if name, isMetadata := strings.CutPrefix(key, "sops_"); isMetadata {
			secret.Metadata[name] = value
		} else if !strings.HasPrefix(key, "#") {
			at.Line, at.Keys = i+1, []string{key}
			secret.addText(at, value)
		}
	}
	return secret
}

func metadataOf(document *node) map[string]string {
	_, entries := child(document, "sops")
	if entries == nil {
		return nil
	}
	metadata := map[string]string{}
	for i := 0; i+1 < len(entries.Content); i += 2 {
		metadata[entries.Content[i].Value] = entries.Content[i+1].Value
	}
	return metadata
}

func (v PlainValue) below(key *node) PlainValue {
	v.Line, v.Column = key.Line, key.Column
	v.Keys = append(slices.Clip(v.Keys), key.Value)
	v.Comments = append(slices.Clip(v.Comments), key.HeadComment, key.LineComment)
	return v
}

// add notes the values in a node. seen keeps aliases from multiplying the work.
func (s *WrittenSecret) add(at PlainValue, n *node, seen map[*node]bool) {
	n = unalias(n)
	if seen[n] {
		return
	}
	seen[n] = true
	switch {
	case n.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			if key := n.Content[i]; key.Value != "sops" || len(at.Keys) > 0 {
				s.add(at.below(key), n.Content[i+1], seen)
			}
		}
	case n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			s.add(at, item, seen)
		}
	case n.ShortTag() != "!!null":
		at.Comments = append(slices.Clip(at.Comments), n.LineComment)
		s.addText(at, n.Value)
	}
}

func (s *WrittenSecret) addText(at PlainValue, value string) {
	switch {
	case strings.HasPrefix(value, "ENC["):
		s.HasCiphertext = true
	case value != "" && !strings.Contains(value, "${"):
		s.Plain = append(s.Plain, at)
	}
}
