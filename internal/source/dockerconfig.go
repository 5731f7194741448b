package source

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
)

// dockerLogin returns the login that a pull Secret has for a repository. As in
// Kubernetes, an entry may have a wildcard in its host or a path after it, and
// the longest path wins.
func dockerLogin(config, host, repository string) (login, error) {
	var parsed struct {
		Auths map[string]struct{ Username, Password, Auth, IdentityToken, RegistryToken string }
	}
	if json.Unmarshal([]byte(config), &parsed) != nil {
		return login{}, errors.New("the Secret's .dockerconfigjson is not a Docker configuration")
	}
	found, longest := login{}, -1
	for _, key := range slices.Sorted(maps.Keys(parsed.Auths)) {
		pattern, prefix, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(key, "https://"), "http://"), "/")
		if version, rest, _ := strings.Cut(prefix, "/"); version == "v1" || version == "v2" {
			prefix = rest
		}
		if pattern == "docker.io" || pattern == "index.docker.io" {
			pattern = dockerHub
		}
		// With slashes for dots, a wildcard stays within one label.
		matches, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(host, ".", "/"))
		if !matches && pattern != host || !strings.HasPrefix(repository, prefix) || len(prefix) < longest {
			continue
		}
		entry := parsed.Auths[key]
		longest = len(prefix)
		found = login{
			user: entry.Username, password: entry.Password, token: entry.RegistryToken,
			refreshToken: entry.IdentityToken,
		}
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
			found.user, found.password, _ = strings.Cut(string(pair), ":")
		}
	}
	return found, nil
}
