package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// config returns the keys to offer and to expect. Release must be called once
// the handshake is over.
func (t *sshTransport) config(
	ctx context.Context, address string,
) (config *ssh.ClientConfig, release func(), err error) {
	var signers []ssh.Signer
	var hosts *knownhosts.HostKeyDB
	release = func() {}
	switch {
	case t.Key != "":
		signer, err := ssh.ParsePrivateKey([]byte(t.Key))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(t.Key), []byte(t.Passphrase))
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%w: the identity is not an SSH private key that the password opens", ErrDenied)
		}
		if hosts, err = parseKnownHosts(t.KnownHosts); err != nil {
			return nil, nil, err
		}
		signers = append(signers, signer)
	case t.UseMachine:
		if hosts, err = knownhosts.NewDB(machineFiles("/etc/ssh/ssh_known_hosts", "known_hosts")...); err != nil {
			return nil, nil, err
		}
		signers, release = machineKeys(ctx)
	}
	if len(signers) == 0 {
		release()
		return nil, nil, fmt.Errorf("%w without an SSH key", ErrDenied)
	}
	check := hosts.HostKeyCallback()
	return &ssh.ClientConfig{
		User:              cmp.Or(t.User, "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(address),
		HostKeyCallback: func(host string, _ net.Addr, key ssh.PublicKey) error {
			// Only the name counts. The address may be a proxy's.
			if check(host, &net.TCPAddr{IP: net.IPv4zero}, key) != nil {
				return fmt.Errorf("%w, %s", ErrHostKey, ssh.FingerprintSHA256(key))
			}
			return nil
		},
	}, release, nil
}

// parseKnownHosts goes through a file, which is all that the library reads.
func parseKnownHosts(text string) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, errors.New("the Secret's known_hosts is malformed")
	}
	return hosts, nil
}

// machineKeys returns the agent's keys, and those in ~/.ssh that have no passphrase.
func machineKeys(ctx context.Context) (signers []ssh.Signer, release func()) {
	release = func() {}
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			release = func() { _ = conn.Close() }
			context.AfterFunc(ctx, release)
			signers, _ = agent.NewClient(conn).Signers()
		}
	}
	for _, name := range machineFiles("id_ed25519", "id_ecdsa", "id_rsa") {
		data, _ := os.ReadFile(name)
		if signer, err := ssh.ParsePrivateKey(data); err == nil {
			signers = append(signers, signer)
		}
	}
	return signers, release
}

// machineFiles returns those of the files that exist. A bare name is in ~/.ssh.
func machineFiles(names ...string) []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	for i, name := range names {
		if filepath.Base(name) == name {
			names[i] = filepath.Join(home, ".ssh", name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Stat(name)
		return err != nil
	})
}
