package source

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v3"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// machineLogin returns what find makes of this machine's configuration, once
// for each subject. A configuration or helper that is broken gives no login,
// since most sources need none.
func (a *access) machineLogin(subject string, find func(context.Context) login) login {
	if !a.mayUseMachine() {
		return login{}
	}
	return a.fetcher.logins.Get(subject, func() login {
		ctx, cancel := context.WithTimeout(a.ctx, a.fetcher.options.Limits.Stall)
		defer cancel()
		return find(ctx)
	})
}

// registryLogin returns the machine's login to a registry, from Helm's, Docker's
// or Podman's configuration, and the helpers that they name.
func (a *access) registryLogin(host string) login {
	return a.machineLogin("registry "+host, func(ctx context.Context) login {
		for _, store := range registryStores() {
			if found, err := credentials.Credential(store)(ctx, host); err == nil && found != auth.EmptyCredential {
				return login{
					user: found.Username, password: found.Password, token: found.AccessToken,
					refreshToken: found.RefreshToken,
				}
			}
		}
		return login{}
	})
}

// registryStores returns those of the configurations that can be read.
func registryStores() []*credentials.DynamicStore {
	var stores []*credentials.DynamicStore
	add := func(store *credentials.DynamicStore, err error) {
		if err == nil {
			stores = append(stores, store)
		}
	}
	add(credentials.NewStore(helmConfig("HELM_REGISTRY_CONFIG", "registry/config.json"), credentials.StoreOptions{}))
	add(credentials.NewStoreFromDocker(credentials.StoreOptions{}))
	home, _ := os.UserHomeDir()
	for _, podman := range []string{
		os.Getenv("REGISTRY_AUTH_FILE"),
		filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "containers", "auth.json"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "containers", "auth.json"),
	} {
		if filepath.IsAbs(podman) { // Without its variable, the name would lead into the checkout.
			add(credentials.NewStore(podman, credentials.StoreOptions{}))
		}
	}
	return stores
}

// helmLogin returns the login that "helm repo add" saved for this repository.
func (a *access) helmLogin() login {
	address := strings.TrimSuffix(a.url.String(), "/")
	return a.machineLogin("helm "+address, func(context.Context) login {
		var config struct {
			Repositories []struct{ URL, Username, Password string }
		}
		data, _ := os.ReadFile(helmConfig("HELM_REPOSITORY_CONFIG", "repositories.yaml"))
		_ = yaml.Unmarshal(data, &config)
		for _, repository := range config.Repositories {
			if strings.TrimSuffix(repository.URL, "/") == address {
				return login{user: repository.Username, password: repository.Password}
			}
		}
		return login{}
	})
}

// helmConfig returns where Helm keeps a file, unless the variable moves it.
func helmConfig(variable, name string) string {
	home, _ := os.UserHomeDir()
	base := filepath.Join(home, ".config")
	switch runtime.GOOS {
	case "darwin":
		base = filepath.Join(home, "Library", "Preferences")
	case "windows":
		base = os.Getenv("APPDATA")
	}
	dir := cmp.Or(os.Getenv("HELM_CONFIG_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), base), "helm"))
	if file := cmp.Or(os.Getenv(variable), filepath.Join(dir, name)); filepath.IsAbs(file) ||
		os.Getenv(variable) != "" {
		return file
	}
	return os.DevNull // With no home, the name would lead into the checkout.
}
