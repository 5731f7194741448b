package cli

import (
	"errors"
	"strings"
	"testing"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestAFailedWriteIsReportedOnce(t *testing.T) {
	var said strings.Builder
	status := Run(t.Context(), []string{"envsubst"}, Streams{
		In: strings.NewReader("a: b\n"), Out: fullDisk{}, Err: &said,
	})
	if status != exitUnable || strings.Count(said.String(), "no space left") != 1 {
		t.Errorf("got the status %d, and %q", status, &said)
	}
}
