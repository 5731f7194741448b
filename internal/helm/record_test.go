package helm

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/limit"
)

// Random bytes do not compress, so a record is at least their base64, wherever they are.
func TestALargeRecordIsNotMissedAmongFilesThatCompress(t *testing.T) {
	const randomBytes = LargestRecord * 3 / 4
	random := rand.NewChaCha8([32]byte{})
	for _, pieces := range []int{1, 3, 12, 100} {
		for _, padding := range []int{0, 1 << 20, 3_333_333} {
			chart := files{}
			for i := range pieces {
				noise := make([]byte, randomBytes/pieces+1)
				_, _ = random.Read(noise)
				chart[fmt.Sprintf("files/%03d-noise", i)] = string(noise)
				chart[fmt.Sprintf("files/%03d-text", i)] = strings.Repeat("a", padding/pieces)
			}
			result := must(NewRenderer(limit.Limits{}).Render(t.Context(), requestFor(chart.packaged(), "{}")))
			if result.RecordSize < LargestRecord {
				t.Errorf("%d pieces among %d bytes of text: got a record of %d bytes", pieces, padding,
					result.RecordSize)
			}
		}
	}
}
