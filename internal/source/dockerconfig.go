package source

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
)

// The types of pull Secret, and their keys.
const (
	dockerConfigType, dockerConfigKey       = "kubernetes.io/dockerconfigjson", ".dockerconfigjson"
	oldDockerConfigType, oldDockerConfigKey = "kubernetes.io/dockercfg", ".dockercfg"
)

// dockerAuths are the logins in a Docker configuration, by their servers.
type dockerAuths map[string]dockerAuth

type dockerAuth struct{ Username, Password, Auth, IdentityToken, RegistryToken string }

func (a dockerAuth) login() login {
	found := login{user: a.Username, password: a.Password, token: a.RegistryToken, refreshToken: a.IdentityToken}
	// The padding is optional.
	if pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(a.Auth, "=\r\n")); err == nil &&
		len(pair) > 0 {
		found.user, found.password, _ = strings.Cut(string(pair), ":")
	}
	return found
}

// dockerAuths returns the logins in a pull Secret. A Secret of any other type has none.
func (s Secret) dockerAuths() (dockerAuths, error) {
	var config struct{ Auths dockerAuths }
	key, into := dockerConfigKey, any(&config)
	switch {
	case s.is(dockerConfigType, dockerConfigKey):
	case s.is(oldDockerConfigType, oldDockerConfigKey):
		key, into = oldDockerConfigKey, &config.Auths
	default:
		return nil, nil
	}
	if len(s.Data[key]) > 0 && json.Unmarshal(s.Data[key], into) != nil {
		return nil, fmt.Errorf("the Secret's %s is not a Docker configuration", key)
	}
	return config.Auths, nil
}

func cutDockerServer(server string) (host, rest string) {
	host, rest, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	return host, rest
}

// forHost returns the login for exactly one host, as Docker finds it.
func (auths dockerAuths) forHost(host string) (_ login, found bool) {
	if auth, found := auths[host]; found {
		return auth.login(), true
	}
	for _, server := range slices.Sorted(maps.Keys(auths)) {
		if name, _ := cutDockerServer(server); name == host {
			return auths[server].login(), true
		}
	}
	return login{}, false
}

// forRepository returns the login for a repository, as Kubernetes finds it. An entry
// may have a wildcard in its host or a path after it, and the longest path wins.
func (auths dockerAuths) forRepository(host, repository string) login {
	found, longest := login{}, -1
	for _, server := range slices.Sorted(maps.Keys(auths)) {
		pattern, prefix := cutDockerServer(server)
		if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
			prefix = rest
		}
		if pattern == "docker.io" || pattern == "index.docker.io" {
			pattern = dockerHub
		}
		// With slashes for dots, a wildcard stays within one label.
		matches, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(host, ".", "/"))
		if (matches || pattern == host) && strings.HasPrefix(repository, prefix) && len(prefix) >= longest {
			found, longest = auths[server].login(), len(prefix)
		}
	}
	return found
}

// usePullSecrets logs in as an OCIRepository does: with its Secret, and those of its
// service account.
func (r *registry) usePullSecrets(cluster Cluster, serviceAccount string) error {
	secrets := []Secret{r.secret}
	if serviceAccount != "" {
		var names []string
		known := false
		if cluster.PullSecrets != nil && !r.mirrored {
			names, known = cluster.PullSecrets(serviceAccount)
		}
		for _, name := range names {
			secret, found := cluster.secret(&meta.LocalObjectReference{Name: name})
			secrets, known = append(secrets, secret), known && found
		}
		r.hidden = r.hidden || !known
		r.known = r.known || len(names) > 0 && !r.hidden
	}
	all := dockerAuths{}
	for _, secret := range slices.Backward(secrets) { // Of two logins for a server, the first is used.
		auths, err := secret.dockerAuths()
		if err != nil {
			return mistake("secretRef", "%w", err)
		}
		maps.Copy(all, auths)
	}
	r.login = all.forRepository(r.host, r.repository)
	return nil
}
