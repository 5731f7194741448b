package report

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// searchAndList types into the search box, and puts what is visible in the title.
const searchAndList = `document.title = [
  ["search", ""], ["search", "APP.CONF"], ["search", "Kustomization"], ["search", "no such text"],
  ["kind", "4" /* Secret */], ["effect", "1" /* delete */],
].map(([id, value]) => {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input", {bubbles: true}));
  control.value = "";
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility()).length;
  return visible(".object") + "," + visible(".unit") + "," + visible("nav li");
}).join(" ");`

func TestSearchInBrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	// The page's policy has to go on deciding whether its own script runs.
	hash := sha256.Sum256([]byte(searchAndList))
	page := strings.NewReplacer(
		"script-src ", "script-src 'sha256-"+base64.StdEncoding.EncodeToString(hash[:])+"' ",
		"</body>", "<script>"+searchAndList+"</script></body>",
	).Replace(output(t, samples()["diff.html"]))
	dir := t.TempDir()
	file := filepath.Join(dir, "diff.html")
	must(0, os.WriteFile(file, []byte(page), 0o600))

	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), chromium,
		append(args, "--user-data-dir="+filepath.Join(dir, "profile"), "file://"+file)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(regexp.MustCompile(`<title>.*</title>`).Find(dom)), "<title>5,2,3 1,1,3 2,1,2 "+
		"0,0,0 1,1,3 1,1,2</title>"; got != want {
		t.Errorf("visible objects, units and tree items: got %s, want %s", got, want)
	}
}
