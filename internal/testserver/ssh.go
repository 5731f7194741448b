package testserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// An SSHLogin is what a client needs to read from an SSH server, as user git.
type SSHLogin struct {
	Key        ed25519.PrivateKey
	Identity   string // Key, in OpenSSH's format
	KnownHosts string
}

// SSH serves the Git repositories below root at an address.
func (n *Network) SSH(address, root string) SSHLogin {
	_, host := newKey(n.t)
	key, client := newKey(n.t)
	server := &sshserver.Server{
		Handler: func(session sshserver.Session) { _ = session.Exit(uploadPack(session, root)) },
		PublicKeyHandler: func(ctx sshserver.Context, offered sshserver.PublicKey) bool {
			return ctx.User() == "git" && sshserver.KeysEqual(offered, client.PublicKey())
		},
	}
	server.AddHostKey(host)
	go server.Serve(n.Listen(address)) //nolint:errcheck // It returns only when closed.
	n.t.Cleanup(func() { _ = server.Close() })
	return SSHLogin{key, encodeKey(n.t, key), knownhosts.Line([]string{address}, host.PublicKey()) + "\n"}
}

func newKey(t testing.TB) (ed25519.PrivateKey, ssh.Signer) {
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	return key, signer
}

func encodeKey(t testing.TB, key ed25519.PrivateKey) string {
	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	return string(pem.EncodeToMemory(block))
}

func uploadPack(session sshserver.Session, root string) (status int) {
	args := session.Command()
	if len(args) != 2 || args[0] != "git-upload-pack" {
		return 127
	}
	command := exec.CommandContext(session.Context(), "git", "upload-pack", filepath.Join(root, args[1]))
	command.Env, command.Stdout, command.Stderr = gitEnvironment(), session, session.Stderr()
	// With the session as Stdin, Run would wait for the client to close it.
	input, _ := command.StdinPipe()
	go func() {
		_, _ = io.Copy(input, session)
		_ = input.Close()
	}()
	if command.Run() != nil {
		return 1
	}
	return 0
}
