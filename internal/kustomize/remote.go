package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A Remote fetches what a kustomization names by URL. kustomize would run git
// and its own HTTP client, past the cache, the limits and --offline, so it is
// shown local paths instead.
type Remote interface {
	Base(ref string) (files tree.Tree, dir string, err error)
	File(url string) ([]byte, error)
}

var urlPattern = regexp.MustCompile(`(?i)^https?://`)

func isURL(ref string) bool { return urlPattern.MatchString(ref) }

// IsRemote reports whether a reference is fetched and not read from the tree.
func (r Reference) IsRemote() bool { return isURL(r.Target) || r.Base && source.IsRemoteBase(r.Target) }

// localize points the remote references of k at copies that are mounted beside
// the tree.
func (f *fileSystem) localize(layer *Layer, k *types.Kustomization) (changed bool, err error) {
	mapReferences(k, func(ref Reference) string {
		if err != nil || !ref.IsRemote() {
			return ref.Target
		}
		mounted, failure := f.mount(ref)
		if failure != nil {
			err = &FileError{File: layer.File, Ref: ref.Target, Err: failure}
		}
		changed = true
		// kustomize refuses an absolute base. Climbing too far stops at the top.
		return strings.Repeat("../", strings.Count(layer.File, "/")+1) + mounted
	})
	for _, plugins := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		for i, inline := range *plugins {
			local, failure := f.localizePlugin([]byte(inline))
			if failure != nil {
				return false, &FileError{File: layer.File, Err: failure}
			}
			(*plugins)[i], changed = string(local), changed || string(local) != inline
		}
	}
	return changed, err
}

// mount fetches a reference and returns its path from the top.
func (f *fileSystem) mount(ref Reference) (mounted string, err error) {
	stop := f.guard.Wait(func() { mounted, err = f.fetch(ref) })
	return mounted, cmp.Or(stop, err)
}

func (f *fileSystem) fetch(ref Reference) (string, error) {
	if f.in.Remote == nil {
		return "", errNoRemote
	}
	if len(f.mounts) > f.in.Limits.Nesting {
		return "", fmt.Errorf("more than %d remote bases and files: do they include each other?", f.in.Limits.Nesting)
	}
	mount := fmt.Sprintf("<remote-%d>", len(f.mounts))
	name := "file"
	if parsed, err := url.Parse(ref.Target); err == nil && !IsKustomizationFile(parsed.Path) &&
		path.Ext(parsed.Path) != "" {
		name = path.Base(parsed.Path)
	}
	asFile := func() (string, error) {
		data, err := f.in.Remote.File(ref.Target)
		f.mounts[mount] = tree.Files(map[string][]byte{name: data})
		return path.Join(mount, name), err
	}
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name))
	if !ref.Base || !source.IsRemoteBase(ref.Target) || isManifest && isURL(ref.Target) {
		return asFile()
	}

	// kustomize tries a URL as a file first. For one that is written as a base, that
	// comes last here, which spares a request and gives the same result.
	servesManifests := func() bool {
		if !isURL(ref.Target) {
			return false
		}
		data, err := f.in.Remote.File(ref.Target)
		return err == nil && f.areManifests(data)
	}
	if !isWrittenAsBase(ref.Target) && servesManifests() {
		return asFile()
	}
	files, dir, err := f.in.Remote.Base(ref.Target)
	if (err != nil || tree.KindOf(files, dir) != tree.Directory) && servesManifests() {
		return asFile()
	}
	f.mounts[mount] = files
	return path.Join(mount, dir), err
}

// isWrittenAsBase reports whether a URL has a mark that only kustomize's bases have.
func isWrittenAsBase(ref string) bool {
	u, err := url.Parse(ref)
	return err != nil || strings.Contains(u.Path, "//") || strings.HasSuffix(u.Path, ".git") || u.Query().Has("ref")
}

// areManifests tells a download from a forge's page about a directory.
func (f *fileSystem) areManifests(data []byte) bool {
	if !bytes.Contains(data, []byte("kind")) || bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")) {
		return false
	}
	if err := f.in.Limits.CheckYAML("", data); errors.As(err, new(*limit.Error)) {
		return true // The build reports it.
	}
	nodes, err := kio.FromBytes(data)
	return err == nil && len(nodes) > 0 && nodes[0].GetKind() != ""
}

// localizePlugin does the same for the files that a built-in plugin's own
// configuration names.
func (f *fileSystem) localizePlugin(data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte(konfig.BuiltinPluginApiVersion)) {
		return data, nil
	}
	nodes, _ := kio.FromBytes(data)
	var err error
	changed := false
	for _, node := range nodes {
		fields, _ := Fields(node)
		if node.GetApiVersion() != konfig.BuiltinPluginApiVersion {
			continue
		}
		object.Leaves(fields, func(at object.Path, leaf any) {
			text, _ := leaf.(string)
			key := ""
			if at[0] == "files" {
				key = text[:strings.Index(text, "=")+1]
			}
			namesFile := slices.Contains([]string{
				"path", "paths", "files", "env", "envs", "targetFilePath", "replacements",
			}, at[0]) && len(at) <= 3
			if err != nil || !namesFile || !isURL(text[len(key):]) {
				return
			}
			var mounted string
			mounted, err = f.mount(Reference{Target: text[len(key):]})
			object.Set(fields, at, key+"/"+mounted)
			changed = true
		})
		if text, failure := object.EncodeJSON(fields); failure == nil && err == nil {
			err = node.UnmarshalJSON(text)
		}
	}
	if !changed || err != nil {
		return data, err
	}
	text, err := kio.StringAll(nodes)
	return []byte(text), err
}

// Through returns a Remote that uses a fetcher. It tells notice, if set, of
// each thing that it is asked for.
func Through(ctx context.Context, fetcher *source.Fetcher, notice func(isBase bool, ref string)) Remote {
	if notice == nil {
		notice = func(bool, string) {}
	}
	return fetched{ctx, fetcher, notice}
}

type fetched struct {
	ctx     context.Context
	fetcher *source.Fetcher
	notice  func(isBase bool, ref string)
}

func (f fetched) Base(ref string) (tree.Tree, string, error) {
	f.notice(true, ref)
	artifact, dir, err := f.fetcher.RemoteBase(f.ctx, ref)
	if err != nil {
		return nil, "", err
	}
	files, err := artifact.Tree()
	return files, dir, err
}

func (f fetched) File(url string) ([]byte, error) {
	f.notice(false, url)
	return f.fetcher.File(f.ctx, url)
}
