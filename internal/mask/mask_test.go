package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/object"
)

func TestText(t *testing.T) {
	for _, test := range []struct{ secret, text, want string }{
		{"hunter2", "xhunter2x and HUNTER2", "x***x and ***"},
		{"hunter2\n", "is hunter2.", "is ***."},
		{"pässword", "PÄSSWORD", "***"},
		{"", "anything", "anything"},
		{" \n", "a \n b", "a \n b"},
		{"1", "line 12, v1, port 8081, count 1", "line 12, v1, port 8081, count ***"},
		{"true", "construe it as true", "construe it as ***"},
		{"abc", `"x\nabc" x_abc`, `"x\n***" x_***`},
		{"abc", "data: YWJj", "data: ***"},
		{"first line\n---\n  second line\n", "a second line b --- first line", "a *** b --- ***"},
		{"first\nsecond", "afirstsecondz", "a***z"},
		{`a"b\c<d>`, `"a\"b\\c<d>" "a\"b\\c\u003cd\u003e"`, `"***" "***"`},
		{"it's here", "'it''s here'", "'***'"},
		{"p@ss word", "u:p%40ss+word@host", "u:***@host"},
		{"correct horse battery", "key: correct horse\n    battery\nnext", "key: ***\nnext"},
		{"two  spaces", "two  spaces", "***"},
		{"1.10", "becomes the number 1.1 here", "becomes the number *** here"},
		{"s3cr3t #tail", "is cut to s3cr3t", "is cut to ***"},
		{`pass\x41word`, "passAword", "***"},
		{"db:\n  password: hunter2\n  pin: 90210\n  tls: true\n  count: 2\n", "hunter2 90210 true 2", "*** *** true 2"},
		{"ababab", "abababab", "***"},
		{"unknown--token-0a1b2c3d", "supply unknown--token-0a1b2c3d", "supply unknown--token-0a1b2c3d"},
	} {
		if got := New([]string{test.secret}).Text(test.text); got != test.want {
			t.Errorf("secret %q in %q: got %q, want %q", test.secret, test.text, got, test.want)
		}
	}
	if got := (*Masker)(nil).Text("a"); got != "a" {
		t.Errorf("a nil masker gives %q", got)
	}
}

func TestNoEncodingShowsASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded on purpose
	alphabet := []rune("abcXYZ019 \t\n\"'\\<&:#{[-é日\x01")
	for range 2000 {
		letters := make([]rune, 4+random.IntN(20))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		secret := "Q" + string(letters) + "Q"
		m := New([]string{secret})
		asJSON, _ := json.Marshal(secret)
		for text, want := range map[string]string{
			"(" + secret + ")":        "(***)",
			fmt.Sprintf("%q", secret): `"***"`,
			string(asJSON):            `"***"`,
			strings.ToUpper(secret):   "***",
			base64.StdEncoding.EncodeToString([]byte("user:x"[:random.IntN(6)] + secret + "end"[:random.IntN(3)])): "***",
		} {
			if got := m.Text(text); strings.Trim(got, `"`) != strings.Trim(want, `"`) {
				t.Fatalf("secret %q in %q: got %q", secret, text, got)
			}
		}
	}
}

func TestChanged(t *testing.T) {
	m := Changed([]string{"old-value", "same-value"}, []string{"new-value", "same-value"})
	if got, want := m.Text("old-value same-value new-value"), "*** (before) *** *** (after)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFields(t *testing.T) {
	parse := func(text string) map[string]any {
		value, err := object.DecodeYAML([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return object.Map(value)
	}
	const text = `
port: 5432
count: 3
hosts: {hunter2: a, hunter3: b}
extra:
- kind: Secret
  metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: copy}}
  data: {a: YQ==, b: 4}
  stringData: wrong
`
	fields := parse(text)
	want := parse(`
port: "***"
count: 3
hosts: {"***": a, "*** (2)": b}
extra:
- kind: Secret
  metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: "***"}}
  data: {a: "***", b: "***"}
  stringData: "***"
`)
	if diff := cmp.Diff(want, New([]string{"5432", "hunter2", "hunter3"}).Fields(fields)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(want["extra"], (*Masker)(nil).Fields(fields)["extra"]); diff != "" {
		t.Errorf("a nil masker: %s", diff)
	}
	if diff := cmp.Diff(parse(text), fields); diff != "" {
		t.Errorf("the argument was modified: %s", diff)
	}
}
