package near

import "testing"

func TestTypo(t *testing.T) {
	candidates := []string{"web", "podinfo", "cert-manager", "cert-managers", "node-1"}
	for name, want := range map[string]string{
		"podinf": "podinfo", "PodInfo": "podinfo", "cert-mangaer": "cert-manager", "podinfo": "", "wed": "",
		"node-2": "", "database": "", "": "",
	} {
		if got := Typo(name, candidates); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestSwappedLettersAreOneSlip(t *testing.T) {
	if got := Typo("HOTS", []string{"HATE", "HOST"}); got != "HOST" {
		t.Errorf("got %q", got)
	}
	if got := Typo("tga", []string{"tea", "tag"}); got != "tag" {
		t.Errorf("got %q", got)
	}
}
