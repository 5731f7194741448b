package kustomize

import (
	"regexp"
	"sync"
)

// unparsedPatch matches the two places in which kustomize quotes all of a patch that it cannot load.
var unparsedPatch = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)trouble configuring builtin \\w+ with config: `.*\n`: |(?: from|:)? \\[patch: .*")
})

// WithoutPatch returns one of kustomize's messages without the text of a patch, which buries
// the cause and may be that of a Secret.
func WithoutPatch(message string) string { return unparsedPatch().ReplaceAllString(message, "") }
