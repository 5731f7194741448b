package resourceset

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/preflux/preflux/object"
)

// addChecksums puts a checksum beside each checksumFrom, at any depth of an object.
func (r *dataReader) addChecksums(o made) error {
	var asking []object.Path
	object.Leaves(o.Object, func(path object.Path, leaf any) {
		if object.String(leaf) != "" &&
			slices.Equal(path[max(len(path)-3, 0):], object.Path{"metadata", "annotations", checksumFrom}) {
			asking = append(asking, slices.Clone(path))
		}
	})
	slices.SortFunc(asking, slices.Compare)
	for _, path := range asking {
		sum, err := r.checksum(object.String(o.Object, path...))
		if err != nil {
			return err
		}
		object.Set(o.Object, path[:len(path)-1].Child(group+"/checksum"), sum)
	}
	return nil
}

// checksum hashes the objects in a list of KIND/NAMESPACE/NAME with commas: each
// reference, and then its keys in order with their values, all ended by zero bytes.
// If any of that is not known, it returns a placeholder.
func (r *dataReader) checksum(list string) (string, error) {
	hash := sha256.New()
	known := true
	add := func(text []byte) {
		known = known && !r.result.placeholders.In(string(text))
		hash.Write(text)
		hash.Write([]byte{0})
	}
	for reference := range strings.SplitSeq(list, ",") {
		reference = strings.TrimSpace(reference)
		if reference == "" {
			continue
		}
		add([]byte(reference))
		if r.result.placeholders.Is(reference) {
			continue
		}
		parts := strings.Split(reference, "/")
		if len(parts) != 3 || slices.Contains(parts, "") {
			return "", fmt.Errorf("%q is not of the form KIND/NAMESPACE/NAME", reference)
		}
		if parts[0] != "ConfigMap" && parts[0] != "Secret" {
			return "", fmt.Errorf("the kind in %q must be ConfigMap or Secret", reference)
		}
		data, err := r.read(object.ID{Kind: parts[0], Namespace: parts[1], Name: parts[2]})
		if err != nil {
			return "", err
		}
		known = known && !data.Open
		values := data.withBinary()
		for _, key := range slices.Sorted(maps.Keys(values)) {
			add([]byte(key))
			add(values[key])
		}
		if parts[0] == "Secret" {
			// The checksum would let a reader test guesses of the Secret's values.
			r.result.SumsSecret = true
			known = known && !r.HideSecrets
		}
	}
	if !known {
		return r.result.placeholder("checksum"), nil
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

func (d Data) withBinary() map[string][]byte {
	values := map[string][]byte{}
	maps.Copy(values, d.Values)
	for key, value := range d.Binary {
		decoded, err := base64.StdEncoding.DecodeString(object.String(value))
		if err != nil { // It is a placeholder, or validation reports it.
			decoded = []byte(object.String(value))
		}
		values[key] = decoded
	}
	return values
}
