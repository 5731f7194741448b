package envsubst_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/envsubst"
	"github.com/preflux/preflux/internal/limit"
)

func TestRun(t *testing.T) {
	const header = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n"
	const optedOut = header + "  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\ndata: {a: '${A}'}\n"
	server, err := apiserver.New("1.34.3")
	if err != nil {
		t.Fatal(err)
	}
	for name, one := range map[string]struct {
		input, want   string
		strict, typed bool
		findings      []string // each is "LINE: SEVERITY [RULE]"
	}{
		"any text":              {input: "${A} ${B:=c} $${A} $A", want: "text c ${A} $A\n"},
		"CRLF":                  {input: "a: ${A}\r\nb: c\r\n", want: "a: text\nb: c\n"},
		"one document opts out": {input: optedOut + "---\na: ${A}\n", want: optedOut + "---\na: text\n"},
		"not set": {
			input: "a: b\n---\nc: x${B}\n", want: "a: b\n---\nc: x\n",
			findings: []string{"3: warning [substitution-undefined]"},
		},
		"a number for a string": {
			input: header + "data:\n  a: ${TAG}\n", want: header + "data:\n  a: 1.10\n",
			findings: []string{"6: warning [substitution-type]"},
		},
		"quotes stay": {input: header + "data:\n  a: '${TAG}'\n", want: header + "data:\n  a: '1.10'\n"},
		"typed, with a comment": {
			input: header + "data:\n  a: ${TAG} # why\n", typed: true, want: header + "data:\n  a: \"1.10\" # why\n",
		},
		"not set, and strict": {
			input: "a: ${B}\n", strict: true, findings: []string{"1: error [substitution-undefined]"},
		},
	} {
		stream := envsubst.Stream{
			Name: "input", Variables: map[string]string{"A": "text", "TAG": "1.10"},
			Strict: one.strict, Typed: one.typed, Server: server, Limits: limit.Default(),
		}
		got, findings, err := stream.Run(one.input)
		if err != nil || one.want != "" && got != one.want {
			t.Errorf("%s: got %q and the error %v, want %q", name, got, err, one.want)
		}
		var lines []string
		for _, f := range findings {
			lines = append(lines, fmt.Sprintf("%d: %s [%s]", f.Line, f.Severity, f.Rule))
			if strings.Contains(f.Message+f.Hint, "1.1") {
				t.Errorf("%s: a value is shown: %+v", name, f)
			}
		}
		if diff := cmp.Diff(one.findings, lines); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTooLargeAnInput(t *testing.T) {
	stream := envsubst.Stream{Name: "input", Limits: limit.Limits{FileSize: 3}.OrDefault()}
	const want = "input is larger than 3 bytes (raise the limit with --max-file-size)"
	if _, _, err := stream.Run("a: b"); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
