//go:build unix

package workspace

import (
	"os"
	"path/filepath"
	"syscall"
)

// giveToDirectoryOwner keeps root, as in a container, from leaving a file that the
// checkout's owner cannot edit.
func giveToDirectoryOwner(file *os.File) {
	info, err := os.Stat(filepath.Dir(file.Name()))
	if err != nil || os.Geteuid() != 0 {
		return
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // Not every file system has owners.
	}
}
