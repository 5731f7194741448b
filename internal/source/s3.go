package source

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
	"github.com/opencontainers/go-digest"

	"github.com/preflux/preflux/internal/source/web"
)

// An s3Bucket makes the two requests that reading a bucket takes.
type s3Bucket struct {
	*access
	name   string
	region atomic.Pointer[string]
}

type s3Object struct {
	Key, ETag string
	Size      int64
}

func (f *Fetcher) openBucket(ctx context.Context, s *sourcev1.BucketSpec, secrets Secrets) (*s3Bucket, error) {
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
	address := scheme + strings.TrimSuffix(s.Endpoint, "/") + "/" + s.BucketName
	a, err := f.open(ctx, address, spec("endpoint"),
		references{s.SecretRef, s.CertSecretRef, s.ProxySecretRef, s.Provider, s.ServiceAccountName}, secrets, "https",
		"http")
	if err != nil {
		return nil, err
	}
	a.login = login{user: value(a.secret, "accesskey"), password: value(a.secret, "secretkey")}
	switch {
	// These exchange their credentials for others, which we do not.
	case s.Provider == sourcev1.BucketProviderGoogle || s.STS != nil:
		a.known, a.hidden = false, true
	case a.known && (a.login.user == "" || a.login.password == ""):
		return nil, mistake("secretRef", "Secret %s needs both accesskey and secretkey", s.SecretRef.Name)
	case a.mayUseMachine() && !s.Insecure && s3utils.IsAmazonEndpoint(*a.url):
		a.login = login{
			user: os.Getenv("AWS_ACCESS_KEY_ID"), password: os.Getenv("AWS_SECRET_ACCESS_KEY"),
			token: os.Getenv("AWS_SESSION_TOKEN"),
		}
	}
	b := &s3Bucket{access: a, name: s.BucketName}
	b.region.Store(new(cmp.Or(s.Region, s3utils.GetRegionFromURL(*a.url), "us-east-1")))
	return b, nil
}

// list returns the objects whose keys start with prefix.
func (b *s3Bucket) list(prefix string) (objects []s3Object, err error) {
	query := url.Values{"list-type": {"2"}, "encoding-type": {"url"}, "prefix": {prefix}}
	for left := b.fetcher.options.Limits.ArchiveSize; left > 0; {
		data, err := b.get(b.ctx, "", query, "")
		if err != nil {
			return nil, err
		}
		var page struct {
			XMLName                             xml.Name `xml:"ListBucketResult"`
			Contents                            []s3Object
			IsTruncated                         bool
			EncodingType, NextContinuationToken string
		}
		err = xml.Unmarshal(data, &page)
		for i := 0; err == nil && page.EncodingType == "url" && i < len(page.Contents); i++ {
			page.Contents[i].Key, err = url.QueryUnescape(page.Contents[i].Key)
		}
		if err != nil || page.IsTruncated && page.NextContinuationToken == "" {
			return nil, fmt.Errorf("%s does not answer with an S3 listing", b)
		}
		objects = append(objects, page.Contents...)
		if !page.IsTruncated {
			return objects, nil
		}
		query.Set("continuation-token", page.NextContinuationToken)
		left -= max(int64(len(data)), 16<<10)
	}
	return nil, fmt.Errorf("%s: the listing: %w", b, web.TooLarge(b.fetcher.options.Limits))
}

// get reads a key, provided that it has the ETag, if one is given. Rather than
// ask for the bucket's region first, it lets the server correct a wrong guess.
func (b *s3Bucket) get(ctx context.Context, key string, query url.Values, etag string) ([]byte, error) {
	region := *b.region.Load()
	response, err := b.getIn(ctx, region, key, query, etag)
	if refusal, refused := errors.AsType[*web.StatusError](err); refused {
		var body struct{ Region string }
		_ = xml.Unmarshal(refusal.Body, &body)
		actual := cmp.Or(refusal.Header.Get("X-Amz-Bucket-Region"), body.Region, region)
		if actual != region && strings.Trim(actual, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" {
			b.region.Store(&actual)
			response, err = b.getIn(ctx, actual, key, query, etag)
		}
	}
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (b *s3Bucket) getIn(
	ctx context.Context, region, key string, query url.Values, etag string,
) (*web.Response, error) {
	u := &url.URL{
		Scheme: b.url.Scheme, Host: b.url.Host, Path: "/" + b.name + "/" + key, RawQuery: s3utils.QueryEncode(query),
	}
	if u.Host == "s3.amazonaws.com" {
		u.Host = "s3." + region + ".amazonaws.com"
	}
	if s3utils.IsVirtualHostSupported(*u, b.name) {
		u.Host, u.Path = b.name+"."+u.Host, "/"+key
	}
	u.RawPath = s3utils.EncodePath(u.Path)
	// Naming the encoding keeps net/http from unzipping an object that is stored zipped.
	request := http.Request{Method: http.MethodGet, URL: u, Header: http.Header{"Accept-Encoding": {"identity"}}}
	if etag != "" {
		request.Header.Set("If-Match", etag)
	}
	request.Header.Set("X-Amz-Content-Sha256", digest.FromBytes(nil).Encoded())
	signed := signer.SignV4(request, b.login.user, b.login.password, b.login.token, region)
	client, err := b.client()
	if err != nil {
		return nil, err
	}
	return web.Get(ctx, client, u, signed.Header)
}
