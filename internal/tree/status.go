package tree

// A Status says how a name stands with Git, or why a tree leaves it out.
type Status uint8

// The statuses.
const (
	Ordinary  Status = iota // there is nothing more to say than its [Kind]
	Untracked               // a file that git add would add
	Submodule               // the top of a submodule
	Ignored                 // it is on disk, but Git ignores it
	Empty                   // a directory on disk, with nothing in it that Git would keep
	Link                    // a symbolic link
)

// StatusOf returns the status of a name. It is [Ordinary] in a tree that has no
// Status method.
func StatusOf(t Tree, name string) Status {
	if knowing, ok := t.(interface{ Status(name string) Status }); ok {
		return knowing.Status(name)
	}
	return Ordinary
}

// SubmoduleOf returns the outermost submodule that is or holds name, or "".
func SubmoduleOf(t Tree, name string) string {
	if name == "." {
		return ""
	}
	for end := 1; end <= len(name); end++ {
		endsStep := end == len(name) || name[end] == '/'
		// The status of a name that Git does not have takes a look at the disk.
		if endsStep && (end < len(name) || KindOf(t, name) == Directory) && StatusOf(t, name[:end]) == Submodule {
			return name[:end]
		}
	}
	return ""
}

// OnDisk returns the files as they lie in the directory of which t is Git's
// view. Any other tree is returned as it is.
func OnDisk(t Tree) Tree {
	if view, ok := t.(interface{ OnDisk() Tree }); ok {
		return view.OnDisk()
	}
	return t
}

// WithoutSubmodules returns t as a plain clone has it: each submodule is an
// empty directory.
func WithoutSubmodules(t Tree) Tree { return withoutSubmodules{t} }

type withoutSubmodules struct{ whole Tree }

func (w withoutSubmodules) ReadFile(name string) ([]byte, error) {
	if SubmoduleOf(w.whole, name) != "" {
		return nil, NotExist(name)
	}
	return w.whole.ReadFile(name)
}

func (w withoutSubmodules) ReadDir(name string) ([]Entry, error) {
	switch SubmoduleOf(w.whole, name) {
	case "":
		return w.whole.ReadDir(name)
	case name:
		return nil, nil
	}
	return nil, NotExist(name)
}
