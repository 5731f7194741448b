package cache

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
)

func TestBuildsWithoutAnIDDiffer(t *testing.T) {
	for _, id := range []string{"", "Go\x00\x00release"} {
		start := id + strings.Repeat("a", 100<<10)
		one, _ := identify(strings.NewReader(start + "one"))
		other, _ := identify(strings.NewReader(start + "two"))
		if one == other {
			t.Errorf("two builds with the ID %q share a key", id)
		}
	}
}

func TestTheStartOfAnOrdinaryBuildIsEnough(t *testing.T) {
	name, _ := os.Executable()
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rest := iotest.ErrReader(errors.New("the rest of the file was read"))
	if _, err := identify(io.MultiReader(io.LimitReader(file, 64<<10), rest)); err != nil {
		t.Error(err)
	}
}
