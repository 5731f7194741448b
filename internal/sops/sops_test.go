package sops

import (
	"bytes"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	"github.com/getsops/sops/v3/pgp"
	"github.com/getsops/sops/v3/shamir"
	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/object"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

var dataKey = bytes.Repeat([]byte{7}, 32)

// ageGroup returns a new age key, and a group that holds share for it.
func ageGroup(share []byte) (identity []byte, _ sops.KeyGroup) {
	private := must(age.GenerateX25519Identity()) //nolint:staticcheck // These are the keys that users have.
	key := must(sopsage.MasterKeyFromRecipient(private.Recipient().String()))
	check(key.Encrypt(share))
	return []byte("# created: today\r\n" + private.String() + "\r\n"), sops.KeyGroup{key}
}

func ageKeys() (*Keys, sops.Metadata) {
	identity, group := ageGroup(dataKey)
	return must(NewKeys(map[string][]byte{"a.agekey": identity, "notes": []byte("x")}, false)),
		sops.Metadata{KeyGroups: []sops.KeyGroup{group}}
}

func encrypt(plain string, format formats.Format, metadata sops.Metadata) []byte {
	metadata.Version, metadata.LastModified = "3.13.3", time.Unix(1e9, 0).UTC()
	tree := sops.Tree{Branches: must(store(format).LoadPlainFile([]byte(plain))), Metadata: metadata}
	mac := must(tree.Encrypt(dataKey, aes.NewCipher()))
	tree.Metadata.MessageAuthenticationCode = must(aes.NewCipher().Encrypt(mac, dataKey,
		metadata.LastModified.Format(time.RFC3339)))
	return must(store(format).EmitEncryptedFile(tree))
}

func parse[T string | []byte](text T) map[string]any {
	return object.Map(must(object.DecodeYAML([]byte(text))))
}

func encryptObject(plain string, metadata sops.Metadata) map[string]any {
	if metadata.EncryptedCommentRegex == "" {
		metadata.EncryptedRegex = "^(data|stringData|values)$"
	}
	return parse(encrypt(plain, formats.Yaml, metadata))
}

const secret = `{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {one: aHVudGVyMg==}, stringData: {DB_URL: hunter2, empty: ""}}`

const release = `
kind: HelmRelease
spec:
  values:
    port: 8080
    ratio: 0.5
    debug: true
    nothing: null
    hosts:
      # the first
      - name: hunter2
`

func TestObjectDecrypts(t *testing.T) {
	keys, metadata := ageKeys()
	for _, plain := range []string{secret, release} {
		fields := encryptObject(plain, metadata)
		if !Encrypted(fields) {
			t.Fatal("not seen as encrypted")
		}
		// Kustomize adds fields, which breaks the MAC.
		want := parse(plain)
		fields["added"], want["added"] = "later", "later"
		if diff := cmp.Diff(want, must(with(keys).Object(fields))); diff != "" {
			t.Error(diff)
		}
		if !Encrypted(fields) {
			t.Error("the argument was modified")
		}
	}
	if plain, err := with(keys).Object(parse(secret)); plain != nil || err != nil {
		t.Errorf("a plain Secret gives %v, %v", plain, err)
	}
}

func TestFieldsChosenByComment(t *testing.T) {
	keys, metadata := ageKeys()
	metadata.EncryptedCommentRegex = "sops:enc"
	const plain = "kind: ConfigMap\ndata:\n  open: a\n  # sops:enc\n  closed: hunter2\n"
	fields := encryptObject(plain, metadata)
	if !isCiphertext(object.String(fields, "data", "closed")) {
		t.Fatal("the field was not encrypted")
	}
	if diff := cmp.Diff(parse(plain), must(with(keys).Object(fields))); diff != "" {
		t.Error(diff)
	}
}

var hash = regexp.MustCompile(`-[0-9a-f]{8}\b`)

func TestPlaceholders(t *testing.T) {
	_, metadata := ageKeys()
	var none *Keys
	fields := encryptObject(secret, metadata)
	got := must(with(none).Object(fields))
	one := must(base64.StdEncoding.DecodeString(object.String(got, "data", "one")))
	if text := hash.ReplaceAllString(string(one)+" "+object.String(got, "stringData", "DB_URL"),
		"-H"); text != "unknown--one-H unknown--db-url-H" {
		t.Errorf("placeholders are %q", text)
	}
	if Encrypted(got) || !cmp.Equal(got, must(with(none).Object(fields))) ||
		cmp.Equal(got, must(with(none).Object(encryptObject(secret, metadata)))) {
		t.Error("placeholders do not follow the ciphertext")
	}

	values := must(object.EncodeJSON(object.Map(must(with(none).Object(encryptObject(release, metadata))), "spec",
		"values")))
	const want = `{"debug":"unknown--debug-H","hosts":[{"name":"unknown--name-H"}],"nothing":null,"port":"unknown--port-H","ratio":"unknown--ratio-H"}`
	if got := hash.ReplaceAllString(string(values), "-H"); got != want {
		t.Errorf("values are %s", got)
	}
}

func TestObjectErrors(t *testing.T) {
	keys, metadata := ageKeys()
	stranger, _ := ageKeys()
	for name, test := range map[string]struct {
		keys *Keys
		edit func(data map[string]any)
		want string
	}{
		"wrong key": {stranger, func(map[string]any) {}, "no key fits: it is encrypted for age age1"},
		"renamed": {keys, func(d map[string]any) {
			d["moved"] = d["DB_URL"]
		}, "stringData.moved was changed, moved or renamed"},
		"patched in": {keys, func(d map[string]any) {
			d["extra"] = "hunter2"
		}, "stringData.extra is plain text"},
		"patched, no keys":  {nil, func(d map[string]any) { d["extra"] = "hunter2" }, "stringData.extra is plain text"},
		"number patched in": {keys, func(d map[string]any) { d["extra"] = int64(4) }, "a number or boolean is plain"},
	} {
		fields := encryptObject(secret, metadata)
		test.edit(object.Map(fields, "stringData"))
		plain, err := with(test.keys).Object(fields)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error is %v", name, err)
		}
		if (plain != nil) != (test.keys == nil) {
			t.Errorf("%s: object is %v", name, plain)
		}
	}
}

func TestFiles(t *testing.T) {
	keys, metadata := ageKeys()
	for _, test := range []struct {
		name         string
		env          bool
		format       formats.Format
		plain, blind string
	}{
		{"a/app.env", true, formats.Dotenv, "A=hunter2\n", "A=unknown--a-H\n"},
		{"settings", true, formats.Dotenv, "A=hunter2\n", "A=unknown--a-H\n"},
		{"values.yaml", false, formats.Yaml, "a:\n    b: hunter2\n", "a:\n    b: unknown--b-H\n"},
		{"values.enc", false, formats.Yaml, "a: hunter2\n", "a: unknown--a-H\n"},
		{".dockerconfigjson", false, formats.Json, "{\n\t\"a\": \"hunter2\"\n}\n", "{\n\t\"a\": \"unknown--a-H\"\n}\n"},
		{"app.ini", false, formats.Ini, "[s]\na = hunter2\n", "[s]\na = unknown--a-H\n"},
		{"a/tls.key", false, formats.Binary, "hunter2\n", "unknown--tls-key-H"},
	} {
		data := encrypt(test.plain, test.format, metadata)
		if !IsDocument(data) || IsDocument([]byte(test.plain)) {
			t.Errorf("%s is not told from plain text", test.name)
		}
		if got := must(with(keys).File(test.name, data, test.env)); string(got) != test.plain {
			t.Errorf("%s decrypts to %q", test.name, got)
		}
		if got := must(with(nil).File(test.name, data, test.env)); hash.ReplaceAllString(string(got),
			"-H") != test.blind {
			t.Errorf("%s without keys is %q", test.name, got)
		}
		if got := must(with(keys).File(test.name, []byte(test.plain), test.env)); string(got) != test.plain {
			t.Errorf("plain %s became %q", test.name, got)
		}
		if filepath.Ext(test.name) == ".enc" || test.name == "settings" {
			continue // As a Secret's key, the name would ask for a binary file.
		}
		fields := map[string]any{
			"kind": "Secret", "data": map[string]any{test.name: base64.StdEncoding.EncodeToString(data), "bad": "!"},
		}
		want := map[string]any{test.name: base64.StdEncoding.EncodeToString([]byte(test.plain)), "bad": "!"}
		if diff := cmp.Diff(want, object.Map(must(with(keys).Object(fields)), "data")); diff != "" {
			t.Errorf("%s in a Secret: %s", test.name, diff)
		}
	}
}

func TestPatchForSecretGetsBase64Placeholders(t *testing.T) {
	_, metadata := ageKeys()
	metadata.EncryptedRegex = "^data$"
	patch := parse(must(with(nil).File("patch.yaml", encrypt(secret, formats.Yaml, metadata), false)))
	if got := must(base64.StdEncoding.DecodeString(object.String(patch, "data",
		"one"))); !strings.HasPrefix(string(got), object.Placeholder("one")) {
		t.Errorf("data.one is %q", got)
	}
}

func TestMalformedInputStaysOutOfErrors(t *testing.T) {
	_, err := with(nil).File("a.env", []byte("hunter2\nsops_mac=ENC[x]\n"), true)
	if err == nil || err.Error() != "a.env does not decrypt: it is not a well-formed SOPS document" {
		t.Errorf("error is %v", err)
	}
	for _, name := range []string{"a.agekey", "a.asc", "sops.aws-kms", "sops.azure-kv"} {
		if _, err := NewKeys(map[string][]byte{name: []byte("hunter2")}, false); err == nil ||
			!strings.HasPrefix(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: error is %v", name, err)
		}
	}
}

func TestPGP(t *testing.T) {
	entity := must(openpgp.NewEntity("test", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	armored := func(kind string, write func(io.Writer)) []byte {
		var text bytes.Buffer
		w := must(armor.Encode(&text, kind, nil))
		write(w)
		check(w.Close())
		return text.Bytes()
	}
	key := pgp.NewMasterKeyFromFingerprint("00")
	key.SetEncryptedDataKey(armored("PGP MESSAGE", func(w io.Writer) {
		message := must(openpgp.Encrypt(w, []*openpgp.Entity{entity}, nil, nil, nil))
		must(message.Write(dataKey))
		check(message.Close())
	}))
	private := armored(openpgp.PrivateKeyType, func(w io.Writer) { check(entity.SerializePrivate(w, nil)) })

	fields := encryptObject(secret, sops.Metadata{KeyGroups: []sops.KeyGroup{{key}}})
	if diff := cmp.Diff(parse(secret),
		must(with(must(NewKeys(map[string][]byte{"sops.asc": private}, false))).Object(fields))); diff != "" {
		t.Error(diff)
	}
	if _, err := with(must(NewKeys(nil, false))).Object(fields); err == nil {
		t.Error("it decrypts without the key")
	}
}

func TestKeyGroups(t *testing.T) {
	metadata, identities := sops.Metadata{ShamirThreshold: 2}, [][]byte{}
	for _, share := range must(shamir.Split(dataKey, 3, 2)) {
		identity, group := ageGroup(share)
		metadata.KeyGroups = append(metadata.KeyGroups, group)
		identities = append(identities, identity)
	}
	fields := encryptObject(secret, metadata)
	if _, err := with(must(NewKeys(map[string][]byte{"a.agekey": identities[0]}, false))).Object(fields); err == nil {
		t.Error("one share is enough")
	}
	two := must(NewKeys(map[string][]byte{"a.agekey": identities[0], "c.agekey": identities[2]}, false))
	if diff := cmp.Diff(parse(secret), must(with(two).Object(fields))); diff != "" {
		t.Error(diff)
	}
}

func TestMachineKeysNeedPermission(t *testing.T) {
	identity, group := ageGroup(dataKey)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("SOPS_AGE_KEY", string(identity))
	fields := encryptObject(secret, sops.Metadata{KeyGroups: []sops.KeyGroup{group}})
	if _, err := with(must(NewKeys(nil, false))).Object(fields); err == nil {
		t.Error("the machine's key was used")
	}
	if diff := cmp.Diff(parse(secret), must(with(must(NewKeys(nil, true))).Object(fields))); diff != "" {
		t.Error(diff)
	}
}

// The generated Secret's data is what real Flux made of two encrypted files.
func TestRecordedGenerator(t *testing.T) {
	const dir = "../../testdata/cases/sops-generator-and-values/"
	identity := regexp.MustCompile(`AGE-SECRET-KEY-\w+`).Find(must(os.ReadFile(dir + "preexisting.yaml")))
	keys := must(NewKeys(map[string][]byte{"age.agekey": identity}, false))
	plain := must(with(keys).File("config.yaml", must(os.ReadFile(dir+"repo/apps/app/config.yaml")), false))
	if recorded := must(os.ReadFile(dir + "expected.json")); !bytes.Contains(recorded,
		[]byte(`"`+base64.StdEncoding.EncodeToString(plain)+`"`)) {
		t.Errorf("Flux did not apply %q", plain)
	}
}

func with(keys *Keys) *Decryptor { return &Decryptor{Keys: keys} }
