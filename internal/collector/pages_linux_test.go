package collector

import (
	"os"
	"os/exec"
	"testing"
)

func TestAProgramStartsWithLittleMemory(t *testing.T) {
	start := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 250000 && exec "$0" -test.list=nothing`, os.Args[0])
	start.Env = append(os.Environ(), "GOGC=", "GOMAXPROCS=2")
	if output, err := start.CombinedOutput(); err != nil {
		t.Errorf("%v: %.200s", err, output)
	}
}
