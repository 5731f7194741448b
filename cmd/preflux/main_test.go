package main

import (
	"encoding/base64"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the output that the docs show")

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"preflux": main}) }

// gitSettings keep the machine's own out of the tests.
var gitSettings = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test",
	"GIT_COMMITTER_EMAIL=test@example.com",
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, gitSettings...),
				"PREFLUX_CACHE_DIR="+filepath.Join(env.WorkDir, ".cache"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "replace": replace, "hidden": hidden,
		},
	})
}

// status runs preflux and wants the given exit status: status CODE ARG...
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := "0"
	if err := ts.Exec("preflux", args[1:]...); err != nil {
		got = strings.TrimPrefix(err.Error(), "exit status ")
	}
	if got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

// replace edits a file: replace FILE OLD NEW
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s has no %s", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o644))
}

// hidden runs preflux, and searches its output and the cache for a marker, in
// any case and in base64: hidden MARKER ARG...
func hidden(ts *testscript.TestScript, _ bool, args []string) {
	_ = ts.Exec("preflux", args[1:]...)
	text := ts.ReadFile("stdout") + ts.ReadFile("stderr")
	if text == "" {
		ts.Fatalf("there is no output to search")
	}
	ts.Check(filepath.WalkDir(ts.Getenv("PREFLUX_CACHE_DIR"), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text += ts.ReadFile(name)
		}
		return err
	}))
	forms := []string{args[0], strings.ToLower(args[0])}
	for offset := range 3 {
		rest := args[0][offset:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	for _, form := range forms {
		if strings.Contains(text, form) {
			ts.Fatalf("%s is shown", form)
		}
	}
}
