package gitrev

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os/exec"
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
		return nil, fmt.Errorf("this clone lacks the content of %s: %w", name, b.end(io.ErrUnexpectedEOF))
	}
	if err := r.limits.CheckFile(name, size); err != nil {
		_ = b.end(nil) // That is quicker than reading past it.
		return nil, err
	}
	data := make([]byte, size+1) // A newline follows.
	if _, err := io.ReadFull(b.out, data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, b.end(err))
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
