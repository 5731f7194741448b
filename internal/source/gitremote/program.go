package gitremote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/web"
)

// A program reaches a repository by running git, and so wherever the user can: through
// insteadOf, ~/.ssh/config, .netrc or a header that CI has set.
type program struct {
	machine        *Machine
	address        string
	limits         limit.Limits
	withoutHelpers bool

	settings []setting // beside the machine's
}

// rewritten returns the address as insteadOf leaves it.
func (p *program) rewritten(ctx context.Context) string {
	output, err := p.machine.command(ctx, "ls-remote", "--get-url", "--", p.address).Output()
	if err != nil {
		return p.address
	}
	return strings.TrimSpace(string(output))
}

func (p *program) configure(ctx context.Context) {
	p.settings = []setting{
		{"remote.origin.url", p.address},
		{"fetch.unpackLimit", "1"}, // This keeps the pack whole.
		{"maintenance.auto", "false"},
		{"gc.auto", "0"},
		// git's HTTP helper outlives a git that is killed, so it needs a limit of its own.
		{"http.lowSpeedLimit", "1"},
		{"http.lowSpeedTime", strconv.Itoa(int(p.limits.Stall.Seconds()) + 2)},
	}
	address := p.rewritten(ctx)
	if p.withoutHelpers && address == p.address {
		p.settings = append(p.settings, setting{"credential.helper", ""})
	}
	// git would send an extra header on to wherever it is redirected.
	if p.hasExtraHeader(ctx, address) {
		p.settings = append(p.settings, setting{"http.followRedirects", "false"})
	}
}

func (p *program) hasExtraHeader(ctx context.Context, address string) bool {
	u, err := web.Parse(address)
	return err == nil &&
		p.machine.command(ctx, "config", "--get-urlmatch", "http.extraHeader", web.Public(u)).Run() == nil
}

func (p *program) advertise(ctx context.Context) (*packp.AdvRefs, error) {
	p.configure(ctx)
	listed, _, err := p.run(ctx, nil, "ls-remote", "origin")
	if err != nil {
		return nil, err
	}
	advertised := packp.NewAdvRefs()
	for line := range strings.Lines(string(listed)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		tag, isPeeled := strings.CutSuffix(name, "^{}")
		switch {
		case !IsCommit(id):
			return nil, ErrNotRepository // Flux reads none with SHA-256 ids.
		case name == "HEAD":
			advertised.Head = new(plumbing.NewHash(id))
		case isPeeled:
			advertised.Peeled[tag] = plumbing.NewHash(id)
		default:
			advertised.References[name] = plumbing.NewHash(id)
		}
	}
	// git does not say what the server offers, and copes if it lacks these.
	return advertised, errors.Join(advertised.Capabilities.Set(capability.AllowReachableSHA1InWant),
		advertised.Capabilities.Set(capability.Filter))
}

func (p *program) pack(ctx context.Context, _ *packp.AdvRefs, wanted selection) ([]byte, error) {
	args := []string{"fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--stdin", "origin"}
	if wanted.shallow {
		args = append(args, "--depth=1")
	}
	if wanted.commitsOnly {
		args = append(args, "--filter=tree:0")
	}
	_, pack, err := p.run(ctx, wanted.tips, args...)
	return pack, err
}

// run runs git in a new, empty repository, with the tips as its input. It returns
// what git prints, and the pack that it leaves.
func (p *program) run(ctx context.Context, tips []plumbing.Hash, args ...string) (output, pack []byte, err error) {
	defer p.machine.Slots.take()()
	dir, err := os.MkdirTemp("", "preflux-git-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	watch := web.NewWatch(ctx, p.limits)
	defer watch.Stop()
	create := p.machine.detached(watch, nil, "init", "--bare", "--template=", "--object-format=sha1", dir)
	if err := create.Run(); err != nil {
		return nil, nil, fmt.Errorf("running git: %w", err)
	}

	var input, printed bytes.Buffer
	for _, tip := range tips {
		input.WriteString(tip.String() + "\n")
	}
	messages := &messages{watch: watch}
	command := p.machine.detached(watch, p.settings, append([]string{"--git-dir=" + dir}, args...)...)
	command.Stdin, command.Stderr = &input, messages
	packs := filepath.Join(dir, "objects", "pack")
	go p.watchSize(watch, packs)
	stdout, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("running git: %w", err)
	}
	defer context.AfterFunc(watch, func() { _ = stdout.Close() })()
	_, _ = printed.ReadFrom(watch.Reader(stdout)) // The watch or git's status says what went wrong.
	err = command.Wait()
	if sizeOf(packs) > p.limits.ArchiveSize {
		watch.Exceed()
	}
	if watch.Err() != nil {
		return nil, nil, context.Cause(watch)
	}
	// An ssh that stays to share its connection keeps the pipes open, which is no failure.
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, nil, failureIn(string(messages.last))
	}
	entries, _ := os.ReadDir(packs) // Without a pack, the caller finds no objects.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".pack" {
			pack, err = os.ReadFile(filepath.Join(packs, entry.Name()))
			return printed.Bytes(), pack, err
		}
	}
	return printed.Bytes(), nil, nil
}

// watchSize holds what git writes to the limits of a download.
func (p *program) watchSize(watch *web.Watch, dir string) {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	var before int64
	for {
		select {
		case <-watch.Done():
			return
		case <-ticker.C:
		}
		size := sizeOf(dir)
		if size > p.limits.ArchiveSize {
			watch.Exceed()
		} else if size != before {
			watch.Progress()
		}
		before = size
	}
}

func sizeOf(dir string) (size int64) {
	entries, _ := os.ReadDir(dir) // git may not have made it yet.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

// messages keep the end of what git says. That it says anything is progress.
type messages struct {
	watch *web.Watch
	last  []byte
}

func (m *messages) Write(text []byte) (int, error) {
	m.watch.Progress()
	m.last = append(m.last[max(len(m.last)-4096, 0):], text...)
	return len(text), nil
}

// failureIn says why git failed. It does not quote git, whose messages can hold a
// token that insteadOf has put into the URL.
func failureIn(messages string) error {
	says := func(text string) bool { return strings.Contains(strings.ToLower(messages), text) }
	switch {
	case says("unadvertised object"):
		return errUnadvertised
	case says("not our ref"):
		return ErrNoCommit
	case says("host key verification failed"):
		return ErrHostKey
	case says("permission denied"), says("authentication failed"):
		return ErrDenied
	case says("repository not found"), says("does not appear to be a git repository"), says("could not be found"):
		return fmt.Errorf("%w, or has no such repository", ErrDenied)
	}
	for line := range strings.Lines(messages) {
		if strings.HasPrefix(line, "ssh: ") { // It names only the host, and why that does not answer.
			return errors.New(strings.TrimSpace(line))
		}
	}
	return errors.New("git cannot read it; git ls-remote with this URL shows why")
}
