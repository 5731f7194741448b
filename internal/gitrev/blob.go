package gitrev

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// A batch is a running "git cat-file --batch", started when first needed.
type batch struct {
	mu      sync.Mutex
	command *exec.Cmd
	in      io.Writer
	out     *bufio.Reader
	stderr  bytes.Buffer
	ended   chan struct{}
}

// blob returns a file as Git stores it.
func (r *Repository) blob(name, id string) ([]byte, error) {
	b := &r.blobs
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.command == nil {
		if err := b.start(r.command(r.ctx, "cat-file", "--batch")); err != nil {
			return nil, &gitError{err: err}
		}
	}
	_, _ = fmt.Fprintln(b.in, id) // If git has ended, so has its answer.
	header, _ := b.out.ReadString('\n')
	var size int64
	if _, err := fmt.Sscanf(header, id+" blob %d\n", &size); err != nil {
		return nil, fmt.Errorf("this clone lacks the base's %s: %w", name, b.end(io.ErrUnexpectedEOF))
	}
	if err := r.limits.CheckFile(name, size); err != nil {
		_ = b.end(nil) // That is quicker than reading past it.
		return nil, err
	}
	data := make([]byte, size+1) // A newline follows.
	if _, err := io.ReadFull(b.out, data); err != nil {
		return nil, fmt.Errorf("the base's %s: %w", name, b.end(err))
	}
	return data[:size:size], nil
}

func (b *batch) start(command *exec.Cmd) (err error) {
	if b.in, err = command.StdinPipe(); err != nil {
		return err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	b.stderr.Reset()
	command.Stderr = &b.stderr
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	b.command, b.out, b.ended = command, bufio.NewReader(out), ended
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	return nil
}

// end stops the process, and returns cause with what the process had to say.
func (b *batch) end(cause error) error {
	_ = b.command.Process.Kill()
	<-b.ended
	b.command = nil
	return &gitError{cause, b.stderr.String()}
}

// convertedBlob returns a file as a checkout writes it. A batch cannot, since it
// announces the size before conversion.
func (r *Repository) convertedBlob(name, id string) ([]byte, error) {
	if _, err := r.blob(name, id); err != nil { // for the size limit
		return nil, err
	}
	data, err := run(r.command(r.ctx, "cat-file", "--filters", "--path="+name, id))
	if err != nil {
		return nil, fmt.Errorf("the base's %s: %w", name, err)
	}
	if err := r.limits.CheckFile(name, int64(len(data))); err != nil {
		return nil, err
	}
	return data, nil
}

// converted returns those of the files that a checkout may not write as they
// are stored. See gitattributes(5).
func (r *Repository) converted(files map[string]string) (map[string]bool, error) {
	settings, err := r.ask(r.ctx, "config", "--type=bool-or-str", "--get-regexp", `^core\.(autocrlf|eol)$`)
	if err != nil {
		return nil, err
	}
	config := map[string]string{}
	for line := range strings.SplitSeq(settings, "\n") {
		key, value, _ := strings.Cut(line, " ")
		config[key] = value
	}
	eol := cmp.Or(config["core.eol"], "native")
	textHasCRLF := eol == "crlf" || eol == "native" && runtime.GOOS == "windows"

	command := r.command(r.ctx, "check-attr", "--all", "--stdin", "-z")
	command.Stdin = strings.NewReader(strings.Join(slices.Collect(maps.Keys(files)), "\x00"))
	out, err := run(command)
	if err != nil {
		return nil, err
	}
	converted := map[string]bool{}
	if config["core.autocrlf"] == "true" {
		for name := range files {
			converted[name] = true
		}
	}
	fields := strings.Split(string(out), "\x00")
	var rewritten []string
	for answer := range slices.Chunk(fields[:len(fields)-1], 3) {
		switch name, attribute, value := answer[0], answer[1], answer[2]; {
		case attribute == "text" && value == "unset", attribute == "eol" && value == "lf":
			converted[name] = false
		case value == "unset":
		case attribute == "text" && textHasCRLF:
			if _, decided := converted[name]; !decided {
				converted[name] = true
			}
		case attribute == "eol", attribute == "filter", attribute == "ident", attribute == "working-tree-encoding":
			rewritten = append(rewritten, name)
		}
	}
	for _, name := range rewritten {
		converted[name] = true
	}
	return converted, nil
}
