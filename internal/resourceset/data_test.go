package resourceset

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/object"
)

// sumOf is the operator's checksum of references, each followed by its keys and values.
func sumOf(parts ...string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(parts, "\x00")+"\x00")))
}

// fill renders one object with an annotation, in a cluster that has a few Secrets and ConfigMaps.
func fill(t *testing.T, kind, annotation, more string, hideSecrets bool) map[string]any {
	t.Helper()
	cluster := Cluster{HideSecrets: hideSecrets, Lookup: func(id object.ID) (Data, bool) {
		data, found := map[string]Data{
			"Secret/ns/pull": {
				Type: "example.com/token", Values: map[string][]byte{"b": []byte("2"), "a": []byte("1")},
			},
			"Secret/ns/far":    {Open: true},
			"ConfigMap/ns/map": {Values: map[string][]byte{"b": []byte("2")}, Binary: map[string]any{"a": "MQ=="}},
		}[id.String()]
		return data, found
	}}
	set := parse(t, "ResourceSet", "name: set", fmt.Sprintf("spec: {resources: [{apiVersion: v1, kind: %s, "+
		"metadata: {name: made, namespace: ns, annotations: {%s/%s}}, %s}]}", kind, group, annotation, more))
	result, err := Render(t.Context(), set, nil, cluster, limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Objects[0].Fields()
}

func TestCopies(t *testing.T) {
	for _, test := range []struct{ kind, from, more, want string }{
		{"Secret", "ns/pull", "", `["example.com/token",{"a":"MQ==","b":"Mg=="},null]`},
		{
			"Secret", "ns/pull", "type: Opaque, data: {a: OQ==, c: Mw==}",
			`["Opaque",{"a":"MQ==","b":"Mg==","c":"Mw=="},null]`,
		},
		{"ConfigMap", "ns/map", "data: {c: '3'}", `[null,{"b":"2"},{"a":"MQ=="}]`},
	} {
		made := fill(t, test.kind, "copyFrom: "+test.from, test.more, false)
		got, _ := object.EncodeJSON([]any{made["type"], made["data"], made["binaryData"]})
		if diff := cmp.Diff(test.want, string(got)); diff != "" {
			t.Errorf("%v: %s", test, diff)
		}
	}

	data := object.Map(fill(t, "Secret", "copyFrom: ns/far", "type: kubernetes.io/tls", false), "data")
	if data["tls.crt"] == nil || data["tls.key"] == nil || data[UnknownKeys] == nil {
		t.Errorf("a typed copy of an unknown Secret has %v", data)
	}
}

func TestChecksums(t *testing.T) {
	unknown := object.Placeholder("checksum")
	ofMap := []string{"ConfigMap/ns/map", "a", "1", "b", "2"}
	for _, test := range []struct {
		from        string
		hideSecrets bool
		want        string
	}{
		{"ConfigMap/ns/map", true, sumOf(ofMap...)},
		{"ConfigMap/ns/map, Secret/ns/pull", false, sumOf(append(ofMap, "Secret/ns/pull", "a", "1", "b", "2")...)},
		{"ConfigMap/ns/map, Secret/ns/pull", true, unknown},
		{"ConfigMap/ns/map, Secret/ns/far", false, unknown},
	} {
		made := fill(t, "ConfigMap", "checksumFrom: '"+test.from+"'", "", test.hideSecrets)
		if got := object.String(made, "metadata", "annotations", group+"/checksum"); got != test.want {
			t.Errorf("%v: got %s", test, got)
		}
	}
}
