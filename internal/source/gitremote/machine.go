package gitremote

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Machine is the user's own git program and its configuration. It never asks the
// user anything.
type Machine struct {
	// Dir is the checkout, whose configuration counts too: CI keeps its token there.
	Dir string
	// MayConnect lets git contact servers itself, and not only give out logins.
	MayConnect bool
	// Patience bounds a credential helper.
	Patience time.Duration
	Slots    Slots

	once     sync.Once
	settings []setting
}

type setting struct{ key, value string }

// connectionKeys match the settings that say how git reaches a server.
const connectionKeys = `^(http|url|credential|ssh|protocol|safe)\.|^core\.(sshcommand|gitproxy)$`

// repositoryVariables point git at a repository. A hook runs with some of them set.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE", "GIT_NAMESPACE", "GIT_QUARANTINE_PATH",
}

// command returns git, as it runs in the checkout.
func (m *Machine) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = m.Dir
	command.WaitDelay = time.Second
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
	command.Env = append(command.Env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never",
		// ssh then puts its questions to a program that declines, and not to the terminal.
		"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force")
	return command
}

// detached returns git with the checkout's settings for connecting and those given,
// and no others. It can so work on another repository, where a conditional include
// would not apply.
func (m *Machine) detached(ctx context.Context, more []setting, args ...string) *exec.Cmd {
	m.once.Do(func() {
		listed, _ := m.command(ctx, "config", "--null", "--get-regexp", connectionKeys).Output() // 1 means none.
		for entry := range strings.SplitSeq(string(listed), "\x00") {
			key, value, hasValue := strings.Cut(entry, "\n")
			if !hasValue {
				value = "true"
			}
			if key != "" {
				m.settings = append(m.settings, setting{key, value})
			}
		}
	})
	settings := slices.Concat(m.settings, more)
	command := m.command(ctx, args...)
	// Arguments would show a token to every user of the machine.
	command.Env = append(command.Env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_CONFIG_PARAMETERS=", fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
	for i, s := range settings {
		command.Env = append(command.Env,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return command
}

// authorization returns the header for the login that a credential helper has, or "".
func (m *Machine) authorization(ctx context.Context, u *url.URL) string {
	ctx, cancel := context.WithTimeout(ctx, m.Patience)
	defer cancel()
	command := m.command(ctx, "credential", "fill")
	command.Stdin = strings.NewReader(fmt.Sprintf("protocol=%s\nhost=%s\npath=%s\n\n",
		u.Scheme, u.Host, strings.TrimPrefix(u.EscapedPath(), "/")))
	output, _ := command.Output() // It fails if no helper has one.
	answer := map[string]string{}
	for line := range strings.Lines(string(output)) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		answer[key] = value
	}
	if answer["username"] == "" && answer["password"] == "" {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(answer["username"]+":"+answer["password"]))
}
