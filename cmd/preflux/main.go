// Preflux tells, without a cluster, what Flux will apply, whether it will
// succeed, and why.
package main

import (
	"os"

	"github.com/preflux/preflux/internal/cli"
	_ "github.com/preflux/preflux/internal/collector" // It tunes the process.
)

func main() { os.Exit(cli.Main()) }
