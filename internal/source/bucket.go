package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/internal/tree"
)

// Bucket returns the artifact of a Bucket, through the S3 API.
func (f *Fetcher) Bucket(ctx context.Context, bucket *sourcev1.Bucket, cluster Cluster) (*Artifact, error) {
	s := &bucket.Spec
	if s.Provider == sourcev1.BucketProviderAzure {
		return nil, &Error{
			Err: errors.New("only buckets that speak S3 can be read, and Azure's do not"), Unreachable: true,
			Field: spec("provider"), Hint: "read the source from a directory with --source",
		}
	}
	b, err := f.openBucket(ctx, s, cluster)
	if err != nil {
		return nil, err
	}
	q := b.askAbout("bucket", s.Region, s.Prefix, text(s.Ignore))
	type listing struct {
		Objects  []s3Object
		Borrowed bool
	}
	found, err := resolve(b.access, q, b.String(), s.Interval.Duration, func() (listing, error) {
		objects, err := b.selection(s)
		if err == nil {
			_, err = b.contents(objects)
		}
		return listing{objects, b.borrowed.Load()}, err
	})
	if err != nil {
		return nil, err
	}
	objects := found.Objects
	revision := revisionOf(objects)
	content := cache.KeyOf("bucket", b.String(), revision)
	artifact := f.artifact(revision, content, orForget(f, q, func() (tree.Tree, error) {
		data, err := b.contents(objects)
		if err != nil {
			return nil, err
		}
		var contents [][]byte
		files := newLayout(f.options.Limits)
		err = cache.Decode(data, &contents)
		for i := 0; err == nil && i < len(objects); i++ {
			err = files.put(path.Clean(strings.TrimLeft(objects[i].Key, "/")), file{data: contents[i]})
		}
		return files, err
	}))
	artifact.Caveats = b.caveats(found.Borrowed)
	return artifact, nil
}

// selection lists the objects that Flux would download. A bucket has no default
// patterns, and only its top .sourceignore counts.
func (b *s3Bucket) selection(s *sourcev1.BucketSpec) ([]s3Object, error) {
	objects, err := b.list(s.Prefix)
	if web.Status(err) == http.StatusNotFound {
		return nil, mistake("bucketName", "%s has no bucket %s", b.url.Host, s.BucketName)
	}
	if err != nil {
		return nil, err
	}
	var own []byte
	if s.Prefix != "" || slices.ContainsFunc(objects, func(o s3Object) bool {
		return o.Key == sourceignore.IgnoreFile
	}) {
		if own, err = b.get(b.ctx, sourceignore.IgnoreFile, ""); err != nil &&
			web.Status(err) != http.StatusNotFound {
			return nil, err
		}
	}
	matcher := sourceignore.NewMatcher(append(sourceignore.ReadPatterns(bytes.NewReader(own), nil),
		ignorePatterns(s.Ignore)...))
	objects = slices.DeleteFunc(objects, func(o s3Object) bool {
		return strings.HasSuffix(o.Key, "/") || o.Key == sourceignore.IgnoreFile ||
			matcher.Match(strings.Split(o.Key, "/"), false)
	})
	slices.SortFunc(objects, func(a, b s3Object) int { return strings.Compare(a.Key, b.Key) })
	left := b.fetcher.options.Limits.ArchiveSize
	for _, o := range objects {
		if slices.Contains(strings.Split(o.Key, "/"), "..") {
			return nil, &Error{Err: fmt.Errorf("%s: the key %q could lead outside the artifact", b, o.Key)}
		}
		left -= max(o.Size, entryCost)
		if left < 0 {
			return nil, fmt.Errorf("%s: %w", b, web.TooLarge(b.fetcher.options.Limits))
		}
	}
	return objects, nil
}

// revisionOf hashes keys and ETags as source-controller does.
func revisionOf(objects []s3Object) string {
	var lines []byte
	for _, o := range objects {
		lines = fmt.Appendf(lines, "%s %s\n", o.Key, strings.Trim(o.ETag, `"`))
	}
	return digest.FromBytes(lines).String()
}

// contents returns the objects' data, encoded as one download.
func (b *s3Bucket) contents(objects []s3Object) ([]byte, error) {
	return b.download(b.ask("objects", revisionOf(objects)), b.String(), func() ([]byte, error) {
		contents := make([][]byte, len(objects))
		group, ctx := errgroup.WithContext(b.ctx)
		group.SetLimit(16)
		for i, o := range objects {
			group.Go(func() (err error) {
				contents[i], err = b.get(ctx, o.Key, o.ETag)
				status := web.Status(err)
				if status == http.StatusPreconditionFailed || status == http.StatusNotFound ||
					err == nil && int64(len(contents[i])) != o.Size {
					return fmt.Errorf("%s: %s has changed since it was listed", b, o.Key)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		return cache.Encode(contents), nil
	})
}
