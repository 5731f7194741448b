package secrecy_test

import (
	"strconv"
	"testing"

	"github.com/preflux/preflux/internal/secrecy"
)

func TestACopyIsFoundHoweverItsKeysAreSpelt(t *testing.T) {
	for _, key := range []string{
		"source", "SOURCE", "ſource", `"\u0073ource"`, `"\x73ource"`, `"sour\U00000063e"`, "!!binary c291cmNl",
		"!<tag:yaml.org,2002:binary> c291cmNl", "\"sou\\\n    rce\"", "\"sou\\\r\n    rce\"",
	} {
		replacement := "- ? " + key + "\n  : {kind: Secret, fieldPath: data.a}\n  targets: [{fieldPaths: [data.b]}]\n"
		for _, file := range []string{replacement, "transformers: [" + strconv.Quote(replacement) + "]"} {
			if _, isFound := secrecy.WithoutCopies([]byte(file)); !isFound {
				t.Errorf("it is not found in %q", file)
			}
		}
	}
}
