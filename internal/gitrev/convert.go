package gitrev

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// attributes are those of one file, with "set" and "unset" as git check-attr has them.
type attributes map[string]string

// value returns "" for an attribute that has no value.
func (a attributes) value(name string) string {
	if a[name] == "set" || a[name] == "unset" {
		return ""
	}
	return a[name]
}

func (w *workTree) readSettings() (map[string]string, error) {
	const wanted = `^(core\.(autocrlf|symlinks)|filter\..*\.(clean|process))$`
	r := w.repository
	out, err := r.ask(r.ctx, "config", "-z", "--type=bool-or-str", "--get-regexp", wanted)
	settings := map[string]string{}
	for setting := range strings.SplitSeq(out, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
	}
	return settings, err
}

func (w *workTree) readAttributes() (map[string]attributes, error) {
	s, err := w.snapshot()
	if err != nil {
		return nil, err
	}
	command := w.repository.command(w.repository.ctx, "check-attr", "--all", "--stdin", "-z")
	command.Stdin = strings.NewReader(strings.Join(slices.Collect(maps.Keys(s.entries)), "\x00"))
	command.Env = append(command.Env, "GIT_FLUSH=0")
	go w.settings() //nolint:errcheck // Whoever needs attributes needs these next.
	out, err := run(command)
	if err != nil {
		return nil, err
	}
	all := map[string]attributes{}
	for fields := strings.Split(string(out), "\x00"); len(fields) >= 3; fields = fields[3:] {
		name := fields[0]
		if all[name] == nil {
			all[name] = attributes{}
		}
		all[name][fields[1]] = fields[2]
	}
	return all, nil
}

var expandedIdent = regexp.MustCompile(`\$Id:[^$\n]*\$`)

// convert returns a file as git add would store it. See gitattributes(5).
//
// It never runs a clean filter. The repository chooses which files go through
// one, and the filter is often a script in that same repository, so a pull
// request could run code.
func (w *workTree) convert(name string, e entry) ([]byte, error) {
	all, err := w.attributes()
	if err != nil {
		return nil, err
	}
	settings, err := w.settings()
	if err != nil {
		return nil, err
	}
	attrs := all[name]
	filter := attrs.value("filter")
	filtered := settings["filter."+filter+".clean"] != "" || settings["filter."+filter+".process"] != ""
	switch encoding := attrs.value("working-tree-encoding"); {
	case filtered && filter == "lfs":
		return w.lfsPointer(name)
	case filtered:
		return w.staged(name, e, "the filter "+filter)
	case encoding != "" && !strings.EqualFold(encoding, "UTF-8"):
		return w.staged(name, e, "the encoding "+encoding)
	}
	file, err := w.load(name, e)
	if err != nil {
		return nil, err
	}
	data, err := w.convertLineEnds(name, e, file.data, textMode(attrs, settings["core.autocrlf"]))
	if attrs["ident"] == "set" {
		data = expandedIdent.ReplaceAllLiteral(data, []byte("$Id$"))
	}
	return data, err
}

// textMode returns "set", "unset" or "auto", as convert_attrs in Git's convert.c does.
func textMode(attrs attributes, autocrlf string) string {
	switch mode := cmp.Or(attrs["text"], attrs["crlf"]); {
	case mode == "unset" || mode == "auto":
		return mode
	case mode == "set" || mode == "input" || attrs["eol"] == "lf" || attrs["eol"] == "crlf":
		return "set"
	case autocrlf == "true" || autocrlf == "input":
		return "auto"
	}
	return "unset"
}

func (w *workTree) convertLineEnds(name string, e entry, data []byte, mode string) ([]byte, error) {
	if mode == "unset" || !hasCRLF(data) || mode == "auto" && isBinary(data) {
		return data, nil
	}
	converted := withLF(data)
	if mode == "set" || e.id == "" || hasID(converted, e.id) {
		return converted, nil
	}
	// Left to guess, Git spares a file that was committed with CRLF.
	indexed, err := w.repository.blob(name, e.id)
	if hasCRLF(indexed) && !isBinary(indexed) {
		return data, nil
	}
	return converted, err
}

func hasCRLF(data []byte) bool { return bytes.Contains(data, []byte("\r\n")) }

func withLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

// isBinary is Git's convert_is_binary.
func isBinary(data []byte) bool {
	printable, unprintable := 0, 0
	for i, b := range bytes.TrimSuffix(data, []byte("\x1a")) {
		switch {
		case b == 0, b == '\r' && !bytes.HasPrefix(data[i:], []byte("\r\n")):
			return true
		case b == '\r' || b == '\n':
		case b == 0x7f, b < ' ' && !strings.ContainsRune("\b\t\x1b\f", rune(b)):
			unprintable++
		default:
			printable++
		}
	}
	return printable/128 < unprintable
}

// lfsPointer returns what Git LFS commits in place of a file, of whatever size.
func (w *workTree) lfsPointer(name string) ([]byte, error) {
	const version, longestPointer = "version https://git-lfs.github.com/spec/v1\n", 1024
	file, err := os.Open(w.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, longestPointer))
	if err != nil {
		return nil, err
	}
	// LFS leaves alone an empty file, and one whose content was never downloaded.
	if len(start) == 0 || len(start) < longestPointer && bytes.HasPrefix(start, []byte(version)) {
		return start, nil
	}
	hash := sha256.New()
	size, err := io.Copy(hash, io.MultiReader(bytes.NewReader(start), file))
	return fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", version, hash.Sum(nil), size), err
}

var indexedStat = regexp.MustCompile(`(?s)mtime: (\d+):(\d+).*size: (\d+)`)

// staged returns the blob in the index, if the file has the time and size that
// it had when that was made. Asking git status would run the filter.
func (w *workTree) staged(name string, e entry, conversion string) ([]byte, error) {
	r := w.repository
	info, err := os.Lstat(w.path(name))
	if err != nil {
		return nil, err
	}
	out, err := r.ask(r.ctx, "--literal-pathspecs", "ls-files", "-z", "--debug", "--", name)
	if err != nil {
		return nil, err
	}
	_, details, _ := strings.Cut(out, "\x00")
	stat, modified := indexedStat.FindStringSubmatch(details), info.ModTime()
	unchanged := stat != nil && stat[1] == strconv.FormatInt(modified.Unix(), 10) &&
		(stat[2] == "0" || stat[2] == strconv.Itoa(modified.Nanosecond())) &&
		stat[3] == strconv.FormatInt(info.Size(), 10)
	if !unchanged {
		return nil, fmt.Errorf("%s has changed, and Git commits it through %s, which Preflux does not apply; run "+
			"git add on it first",
			name, conversion)
	}
	return r.blob(name, e.id)
}
