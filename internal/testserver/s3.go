package testserver

import (
	"net/http"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// S3 returns an S3 server with one bucket. It does not check signatures.
func S3(t testing.TB, bucket string, objects map[string]string) http.Handler {
	backend := s3mem.New()
	check(t, backend.CreateBucket(bucket))
	for key, text := range objects {
		headers := map[string]string{"Last-Modified": "Wed, 01 Jan 2020 00:00:00 GMT"} // minio-go demands it.
		_, err := backend.PutObject(bucket, key, headers, strings.NewReader(text), int64(len(text)), nil)
		check(t, err)
	}
	return gofakes3.New(backend).Server()
}
