package check

import "github.com/preflux/preflux/internal/engine"

func (c *checker) untracked(*engine.Unit) {}
