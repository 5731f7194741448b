package secrecy_test

import (
	"testing"

	"github.com/preflux/preflux/internal/secrecy"
)

func TestAGeneratorIsSensitiveInAnyCase(t *testing.T) {
	for _, key := range []string{"secretGenerator", "secretGENERATOR", "ſecretGenerator"} {
		if !secrecy.Sensitive([]string{key + ":", "- name: login", "  literals: [password=a]"})(2) {
			t.Errorf("the literals of %s may be shown", key)
		}
	}
}
