// Package sops decrypts objects and files as kustomize-controller does.
//
// Make [Keys] from the decryption Secret, then call [Decryptor.File] on the
// inputs of a build and [Decryptor.Object] on its output. As in Flux, the MAC is not
// verified, since kustomize changes the fields around the encrypted ones.
//
// Without keys it decrypts nothing. It leaves a placeholder for each encrypted value,
// which changes whenever the ciphertext does. A placeholder is a string even where
// the value is a number or a boolean: any other would pass for the real one.
//
// No error holds plaintext or a key.
package sops

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/cmd/sops/formats"

	"github.com/preflux/preflux/object"
)

// Encrypted reports whether SOPS encrypted an object's own fields.
func Encrypted(fields map[string]any) bool { return object.String(fields, "sops", "mac") != "" }

// Object returns an object with its fields decrypted or, for a Secret, with the
// SOPS documents in its data decrypted. It returns nil if there are neither, and
// does not modify fields.
//
// Without keys it returns an error if Flux would fail with any key, and returns the
// object with its placeholders all the same.
func (d *Decryptor) Object(fields map[string]any) (plain map[string]any, err error) {
	switch {
	case Encrypted(fields):
		return d.ownFields(fields)
	case object.String(fields, "kind") == "Secret":
		return d.secretData(fields)
	}
	return nil, nil
}

func (d *Decryptor) ownFields(fields map[string]any) (map[string]any, error) {
	text, err := object.EncodeJSON(fields)
	if err != nil {
		return nil, err
	}
	reader := &valueReader{placeholder: d.placeholder, secret: object.String(fields, "kind") == "Secret"}
	tree, err := load(text, formats.Json)
	if d.Keys != nil {
		if err == nil {
			reader.key, err = d.Keys.dataKey(tree.Metadata)
		}
		if err != nil {
			return nil, err
		}
	}
	// The build has dropped the comments by which sops would choose the fields.
	var chosen map[string]bool
	var unfit error
	if err == nil && tree.Metadata.EncryptedCommentRegex == "" && tree.Metadata.UnencryptedCommentRegex == "" {
		chosen, unfit = survey(tree)
		if unfit != nil && d.Keys != nil {
			return nil, unfit
		}
	}
	fields = maps.Clone(fields)
	delete(fields, "sops")
	plain, err := reveal(fields, "", func(text, path string) (any, error) {
		if !isCiphertext(text) || chosen != nil && !chosen[path] {
			return text, nil
		}
		return reader.Decrypt(text, nil, path)
	})
	if err != nil {
		return nil, err
	}
	return object.Map(plain), unfit
}

// reveal copies a JSON-shaped value, passing each string through decrypt with
// its path as sops writes it: every key followed by a colon, and no indexes.
func reveal(value any, path string, decrypt func(text, path string) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if fields[key], err = reveal(value[key], path+key+":", decrypt); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case []any:
		items := make([]any, 0, len(value))
		for _, item := range value {
			if item, err = reveal(item, path, decrypt); err != nil {
				return nil, err
			}
			// sops stores a comment in a list as one of its items.
			if _, isComment := item.(sops.Comment); !isComment {
				items = append(items, item)
			}
		}
		return items, nil
	case string:
		plain, err := decrypt(value, path)
		switch typed := plain.(type) {
		case int:
			plain = int64(typed)
		case time.Time:
			plain = typed.Format(time.RFC3339Nano)
		}
		return plain, err
	}
	return value, nil
}

func (d *Decryptor) secretData(fields map[string]any) (map[string]any, error) {
	data := object.Map(fields, "data")
	var opened map[string]any
	var failures []error
	for _, key := range slices.Sorted(maps.Keys(data)) {
		content, err := base64.StdEncoding.DecodeString(object.String(data, key))
		format, found := detect(content)
		if err != nil || !found {
			continue
		}
		plain, err := d.document(key, content, format, formatOf(key))
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", object.Path{"data", key}, err))
			plain = []byte(d.placeholder(key, string(content)))
		}
		if opened == nil {
			opened = maps.Clone(data)
		}
		opened[key] = base64.StdEncoding.EncodeToString(plain)
	}
	if opened == nil || failures != nil && d.Keys != nil {
		return nil, errors.Join(failures...)
	}
	fields = maps.Clone(fields)
	fields["data"] = opened
	return fields, errors.Join(failures...)
}
