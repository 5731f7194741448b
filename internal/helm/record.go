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

// RecordMargin is how far the estimate of a record may be off. It leaves out times and notes, and
// compresses its parts in another order.
const RecordMargin = LargestRecord / 20

// recordSize returns the size of the release's record, or 0 if it is not near
// the limit. Helm compresses as hard as gzip can, which is slow, so cheaper
// estimates come first. Each errs on the high side.
func (r *render) recordSize(defaults map[string]any, outputs []output) int {
	// A sample comes out a seventh to a third too high, and this leaves as much room again.
	const nearLimit, nearLimitBySample = LargestRecord - RecordMargin, LargestRecord * 4 / 5
	values, _ := json.Marshal(r.request.Values) // They were decoded from YAML.
	rest := []recordPart{{text: asString(values)}, {text: asString(r.loaded.valuesText)}}
	var printed []string
	for _, out := range outputs {
		printed = append(printed, out.printed)
		rest = append(rest, recordPart{text: out.printed})
	}
	files, restSize := storedFiles(r.loaded.chart), uncompressedSize(rest)
	if uncompressedSize(files)+restSize < nearLimit {
		return 0
	}
	filesSize := r.loaded.sampledSize()
	if filesSize+restSize < nearLimitBySample || filesSize+sampledSize(rest) < nearLimitBySample {
		return 0
	}

	chart := *r.loaded.chart
	chart.Values = defaults
	fast := func(w io.Writer) io.WriteCloser { return must(fastgzip.NewWriterLevel(w, fastgzip.DefaultCompression)) }
	if compressedRecord(fast, &chart, values, printed) < nearLimit {
		return 0
	}
	best := func(w io.Writer) io.WriteCloser { return must(gzip.NewWriterLevel(w, gzip.BestCompression)) }
	return compressedRecord(best, &chart, values, []string{r.manifest()})
}

// A recordPart is a text that the record holds.
type recordPart struct {
	text     string
	isBase64 bool // it is held in that form
}

func storedFiles(chart *chartv2.Chart) []recordPart {
	parts := []recordPart{{text: asString(chart.Schema), isBase64: true}}
	for _, file := range slices.Concat(chart.Templates, chart.Files) {
		parts = append(parts, recordPart{text: file.Name}, recordPart{text: asString(file.Data), isBase64: true})
	}
	return parts
}

func uncompressedSize(parts []recordPart) int {
	size := 0
	for _, part := range parts {
		if part.isBase64 {
			size += base64Size(len(part.text))
		} else {
			size += len(part.text)
		}
	}
	return base64Size(size)
}

// sampledSize estimates what some parts add to a record, by compressing every eighth block of them.
func sampledSize(parts []recordPart) int {
	const block, every = 8 << 10, 8
	var size byteCounter
	compressor := must(fastgzip.NewWriterLevel(&size, fastgzip.DefaultCompression))
	offset := 0 // in all the parts together
	for _, part := range parts {
		for text := part.text; text != ""; {
			piece := text[:min(len(text), block-offset%block)]
			if offset/block%every == 0 {
				_, _ = compressor.Write(part.stored(piece)) // Counting cannot fail.
			}
			text, offset = text[len(piece):], offset+len(piece)
		}
	}
	_ = compressor.Close()
	return base64Size(int(size) * every)
}

func (p recordPart) stored(piece string) []byte {
	if p.isBase64 {
		return base64.StdEncoding.AppendEncode(nil, []byte(piece))
	}
	return []byte(piece)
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
