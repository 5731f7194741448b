package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/preflux/preflux/internal/source/web"
)

// An s3Bucket is read with minio-go, as in Flux.
type s3Bucket struct {
	*access
	name   string
	region string
	// own has the source's login, and machine, unless it is nil, that of the machine.
	own, machine *minio.Client
	borrowed     atomic.Bool // the first was refused, so the second is in use
}

type s3Object struct {
	Key, ETag string
	Size      int64
}

func (f *Fetcher) openBucket(ctx context.Context, s *sourcev1.BucketSpec, cluster Cluster) (*s3Bucket, error) {
	scheme := "https://"
	if s.Insecure {
		scheme = "http://"
	}
	if strings.Contains(strings.TrimSuffix(s.Endpoint, "/"), "/") {
		return nil, mistake("endpoint", "the endpoint must be a host, with no scheme or path")
	}
	if s3utils.CheckValidBucketName(s.BucketName) != nil {
		return nil, mistake("bucketName", "%q is not a valid name for a bucket", s.BucketName)
	}
	a, err := f.open(ctx, target{
		address: scheme + strings.TrimSuffix(s.Endpoint, "/") + "/" + s.BucketName,
		field:   spec("endpoint"), schemes: httpSchemes,
		secret: s.SecretRef, cert: s.CertSecretRef, proxy: s.ProxySecretRef,
		cloudIdentity: isCloud(s.Provider) || s.STS != nil,
	}, cluster)
	if err != nil {
		return nil, err
	}
	a.login = login{user: a.secret.value("accesskey"), password: a.secret.value("secretkey")}
	switch {
	case s.Provider == sourcev1.BucketProviderGoogle: // Flux reads that through another API.
		a.known, a.hidden = false, true
	case a.known && (!a.secret.has("accesskey") || !a.secret.has("secretkey")):
		return nil, mistake("secretRef", "Secret %s needs both accesskey and secretkey", s.SecretRef.Name)
	}
	b := &s3Bucket{access: a, name: s.BucketName, region: s.Region}
	b.own, err = b.connect(credentials.NewStaticV4(a.login.user, a.login.password, ""))
	if err == nil && a.mayUseMachine() && !s.Insecure && s3utils.IsAmazonEndpoint(*a.url) {
		b.machine, err = b.connect(credentials.NewChainCredentials([]credentials.Provider{
			&credentials.EnvAWS{}, &credentials.FileAWSCredentials{},
		}))
	}
	if err != nil {
		return nil, mistake("endpoint", "%w", err)
	}
	return b, nil
}

func (b *s3Bucket) connect(login *credentials.Credentials) (*minio.Client, error) {
	client, err := b.client()
	if err != nil {
		return nil, err
	}
	return minio.New(b.url.Host, &minio.Options{
		Creds: login, Secure: b.url.Scheme == "https", Region: b.region,
		Transport:  uncompressed{client.Transport},
		MaxRetries: 1, // The transport tries again.
	})
}

// uncompressed keeps net/http from unzipping an object that is stored zipped.
type uncompressed struct{ next http.RoundTripper }

func (t uncompressed) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept-Encoding", "identity")
	return t.next.RoundTrip(request)
}

// call makes requests as Flux would and, if they are refused, with the machine's login.
func (b *s3Bucket) call(do func(*minio.Client) error) error {
	if !b.borrowed.Load() {
		if err := b.failure(do(b.own)); !denied(err) || b.machine == nil {
			return err
		}
		b.borrowed.Store(true)
	}
	return b.failure(do(b.machine))
}

// failure leaves out what the server said but for its code. The rest can quote a key's id.
func (b *s3Bucket) failure(err error) error {
	if err == nil {
		return nil
	}
	refusal, refused := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !refused || refusal.StatusCode == 0:
		return fmt.Errorf("%s: %w", b, web.Unquoted(err))
	case b.region != "" && refusal.Region != "" && refusal.Region != b.region &&
		(refusal.StatusCode == http.StatusBadRequest || refusal.StatusCode == http.StatusMovedPermanently):
		return mistake("region", "%s is in the region %.40q", b,
			refusal.Region).withHint("set spec.region to that region")
	}
	return fmt.Errorf("%s: %w (%.40s)", b, &web.StatusError{Code: refusal.StatusCode, From: b.url}, refusal.Code)
}

// list returns the objects whose keys start with prefix.
func (b *s3Bucket) list(prefix string) (objects []s3Object, err error) {
	err = b.call(func(client *minio.Client) error {
		objects = nil
		options := minio.ListObjectsOptions{Prefix: prefix, Recursive: true, UseV1: s3utils.IsGoogleEndpoint(*b.url)}
		for o := range client.ListObjectsIter(web.Listing(b.ctx), b.name, options) {
			if o.Err != nil {
				return o.Err
			}
			objects = append(objects, s3Object{Key: o.Key, ETag: o.ETag, Size: o.Size})
		}
		return b.ctx.Err()
	})
	return objects, err
}

// get reads a key, provided that it has the ETag, if one is given.
func (b *s3Bucket) get(ctx context.Context, key, etag string) (data []byte, err error) {
	err = b.call(func(client *minio.Client) error {
		var options minio.GetObjectOptions
		if etag != "" {
			options.Set("If-Match", `"`+etag+`"`)
		}
		content, _, _, err := minio.Core{Client: client}.GetObject(ctx, b.name, key, options)
		if err != nil {
			return err
		}
		defer content.Close()
		data, err = io.ReadAll(content)
		return err
	})
	return data, err
}
