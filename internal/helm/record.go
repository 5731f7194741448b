package helm

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	fastgzip "github.com/klauspost/compress/gzip"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
)

// LargestRecord is what the API server lets a Secret hold. Helm keeps a release
// in one, as the base64 of gzipped JSON: the chart without its subcharts, the
// values, and all that was rendered. See encodeRelease in pkg/storage/driver.
const LargestRecord = 1 << 20

// recordSize returns the size of the release's record, or 0 if it is well below
// the limit. Helm compresses as hard as gzip can, which is slow, so cheaper
// bounds come first.
func (r *render) recordSize(defaults map[string]any, outputs []output) int {
	const nearLimit = LargestRecord * 9 / 10
	chart := *r.loaded.chart
	chart.Values = defaults

	values, _ := json.Marshal(r.request.Values) // They were decoded from YAML.
	size := len(values) + len(r.loaded.valuesText) + base64Size(len(chart.Schema))
	for _, file := range slices.Concat(chart.Templates, chart.Files) {
		size += base64Size(len(file.Data))
	}
	var printed []string
	for _, out := range outputs {
		printed = append(printed, out.printed)
		size += len(out.printed)
	}
	if base64Size(size) < nearLimit {
		return 0
	}
	fast := func(w io.Writer) io.WriteCloser { return must(fastgzip.NewWriterLevel(w, gzip.BestSpeed)) }
	if compressedRecord(fast, &chart, values, printed) < nearLimit {
		return 0
	}
	best := func(w io.Writer) io.WriteCloser { return must(gzip.NewWriterLevel(w, gzip.BestCompression)) }
	return compressedRecord(best, &chart, values, []string{r.manifest()})
}

// manifest returns the objects as post-rendering leaves them, without comments.
func (r *render) manifest() string {
	var text strings.Builder
	for _, o := range slices.Concat(r.result.Objects, r.result.Hooks) {
		document, _ := o.YAML() // An object that does not print is reported where it is printed.
		text.WriteString("---\n")
		text.Write(document)
	}
	return text.String()
}

func compressedRecord(
	compress func(io.Writer) io.WriteCloser, chart *chartv2.Chart, values json.RawMessage, manifests []string,
) int {
	var size byteCounter
	compressor := compress(&size)
	// Counting cannot fail, and all of these encode.
	_ = json.NewEncoder(compressor).Encode([]any{chart, values, manifests})
	_ = compressor.Close()
	return base64Size(int(size))
}

func base64Size(size int) int { return base64.StdEncoding.EncodedLen(size) }

type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}
