package source

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/distribution/reference"

	"github.com/preflux/preflux/internal/source/web"
)

// imageInterval is how long a tag that was found is taken to stay. One that was not is always asked for again.
const imageInterval = time.Hour

var errNoImage = errors.New("the registry has no such image")

// HasImage reports whether a registry has the image that a container names. It asks for
// the manifest's digest alone, with this machine's login if there is one.
func (f *Fetcher) HasImage(ctx context.Context, image string) (bool, error) {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return false, nil //nolint:nilerr // No registry has what the container runtime cannot parse.
	}
	a, err := f.open(ctx, target{address: "oci://" + named.Name(), schemes: []string{"oci"}}, Cluster{})
	if err != nil {
		return false, err
	}
	r, err := a.registry()
	if err != nil {
		return false, err
	}
	if isLocal(a.url.Hostname()) {
		r.alsoUsePlainHTTP()
	}
	var version string
	switch named := named.(type) {
	case reference.Digested:
		version = named.Digest().String()
	case reference.Tagged:
		version = named.Tag()
	}
	found, err := resolve(a, a.askAbout("image", version), image, imageInterval, func() (bool, error) {
		_, err := r.head(version)
		if web.Status(err) == http.StatusNotFound {
			return false, &Error{Err: errNoImage}
		}
		return err == nil, err
	})
	if errors.Is(err, errNoImage) {
		return false, nil
	}
	return found, err
}
