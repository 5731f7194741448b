package cli

import (
	"log"
	"testing"
)

func TestFatalBecomesAPanic(t *testing.T) {
	before := log.Writer()
	defer log.SetOutput(before)
	log.SetOutput(fatalCatcher{})
	log.Print("a warning passes")
	defer func() {
		if recover() == nil {
			t.Error("there was no panic")
		}
	}()
	log.Fatal("a library gives up")
}
