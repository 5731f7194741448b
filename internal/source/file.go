package source

import (
	"context"
	"net/http"

	"github.com/preflux/preflux/internal/source/web"
)

var httpSchemes = []string{"https", "http"}

// File returns what an http or https URL serves: a resource in a kustomization
// file, or a schema that another refers to. Callers must not modify it.
func (f *Fetcher) File(ctx context.Context, address string) ([]byte, error) {
	a, err := f.open(ctx, target{address: address, schemes: httpSchemes}, Cluster{})
	if err != nil {
		return nil, err
	}
	data, err := resolve(a, a.ask("file"), a.String(), defaultInterval, func() ([]byte, error) {
		client, err := a.client()
		if err != nil {
			return nil, err
		}
		response, err := web.Get(ctx, client, a.url, http.Header{"Authorization": {a.login.authorization()}})
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	if err == nil {
		err = asError(f.options.Limits.CheckFile(a.String(), int64(len(data))))
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}
