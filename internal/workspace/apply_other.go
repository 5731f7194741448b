//go:build !unix

package workspace

import "os"

// giveToDirectoryOwner has nothing to do where a file inherits its directory's rights.
func giveToDirectoryOwner(*os.File) {}
