package secrecy

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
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
	} {
		if got := Hiding(test.secret).Text(test.text); got != test.want {
			t.Errorf("secret %q in %q: got %q, want %q", test.secret, test.text, got, test.want)
		}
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
		m := Hiding(secret)
		asJSON, _ := json.Marshal(secret)
		for text, want := range map[string]string{
			"(" + secret + ")":        "(***)",
			fmt.Sprintf("%q", secret): `"***"`,
			string(asJSON):            `"***"`,
			strings.ToUpper(secret):   "***",
			base64.StdEncoding.EncodeToString([]byte("user:x"[:random.IntN(6)] + secret +
				"end"[:random.IntN(3)])): "***",
		} {
			if got := m.Text(text); strings.Trim(got, `"`) != strings.Trim(want, `"`) {
				t.Fatalf("secret %q in %q: got %q", secret, text, got)
			}
		}
	}
}

func TestScrubbersCombine(t *testing.T) {
	for _, test := range []struct {
		scrubber   Scrubber
		text, want string
	}{
		{Scrubber{}, "see https://me:p@ss@host/a", "see https://me:***@host/a"},
		{Scrubber{}, "see https://token@host and ssh://git@host", "see https://***@host and ssh://git@host"},
		{Hiding("postgres").And(Keeping("postgres:17")), "postgres:17 as postgres", "postgres:17 as ***"},
		{Replacing("NB2W45DFOI", "***"), "fails: NB2W45DFOI", "fails: ***"},
		{
			HidingParts("!!int Zq7xKw93 value"), "cannot decode `Zq7xKw...` as a value",
			"cannot decode `***...` as a value",
		},
	} {
		if got := test.scrubber.Text(test.text); got != test.want {
			t.Errorf("%q: got %q, want %q", test.text, got, test.want)
		}
	}
}

func FuzzScrubber(f *testing.F) {
	f.Add("hunter2", "a ", " b")
	f.Add("a: {b: \"c\\n\"}\n", "\xff", "==")
	f.Add("&a [*a]", "https://u:", "@host")
	f.Fuzz(func(t *testing.T, secret, before, after string) {
		secret = "Zq7x" + secret + "Kw93"
		shown := Hiding(secret).Text(before + secret + after)
		if strings.Contains(shown, secret) {
			t.Errorf("%q is left in %q", secret, shown)
		}
	})
}
