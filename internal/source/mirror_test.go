package source

import "testing"

func TestMirrors(t *testing.T) {
	mirrors := Mirrors{
		"https://git.test":           "http://near.test/git/",
		"https://git.test/team/app/": "https://other.test/app",
		"registry.test":              "near.test/oci",
		"ssh://git@git.test":         "https://near.test/git",
	}
	for address, want := range map[string]string{
		"https://git.test":                  "http://near.test/git",
		"https://git.test/team/application": "http://near.test/git/team/application",
		"https://git.test/team/app.git":     "https://other.test/app.git",
		"https://git.test/team/app?ref=v1":  "https://other.test/app?ref=v1",
		"ssh://git@git.test/team/app":       "https://near.test/git/team/app",
		"oci://registry.test/charts":        "oci://near.test/oci/charts",
		"oci://registry.test:5000/charts":   "oci://registry.test:5000/charts",
		"https://git.testing/team":          "https://git.testing/team",
		"http://git.test/team":              "http://git.test/team",
	} {
		if got := mirrors.Rewrite(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
