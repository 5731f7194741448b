package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
)

// A release is as Helm stores it.
type release struct {
	Name, Namespace string
	Version         int
	Config          object
	Hooks           []hook
	Chart           struct {
		Metadata struct{ Name, Version string }
	}
}

type hook struct{ Kind, Name string }

// releases returns the newest revision that each HelmRelease has stored.
func (c *cluster) releases(objects map[ref]*fluxObject) (map[ref]*release, error) {
	var secrets struct {
		Items []struct {
			Metadata struct{ Namespace, Name string }
			Data     struct{ Release []byte }
		}
	}
	if err := c.get("/api/v1/secrets?labelSelector=owner%3Dhelm", &secrets); err != nil {
		return nil, err
	}
	newest := map[ref]*release{}
	for _, secret := range secrets.Items {
		stored, err := decodeRelease(secret.Data.Release)
		if err != nil {
			return nil, fmt.Errorf("reading Secret %s: %w", secret.Metadata.Name, err)
		}
		for r, o := range objects {
			owns := r.kind == helmRelease && o.Status.StorageNamespace == secret.Metadata.Namespace &&
				len(o.Status.History) > 0 && o.Status.History[0].Name == stored.Name
			if owns && (newest[r] == nil || newest[r].Version < stored.Version) {
				newest[r] = stored
			}
		}
	}
	return newest, nil
}

func decodeRelease(encoded []byte) (*release, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		return nil, err
	}
	stored := &release{Config: object{}}
	return stored, decode(data, stored)
}
