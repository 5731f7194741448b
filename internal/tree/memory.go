package tree

import (
	"path"
	"slices"
	"strings"
)

// Files returns a tree of the given files, by name. It keeps the map.
func Files(files map[string][]byte) Tree {
	listings := map[string][]Entry{".": nil}
	for name := range files {
		for isDir, known := false, false; !known; name, isDir = path.Dir(name), true {
			parent := path.Dir(name)
			_, known = listings[parent]
			listings[parent] = append(listings[parent], Entry{Name: path.Base(name), IsDir: isDir})
		}
	}
	for _, entries := range listings {
		slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	}
	return &memory{files, listings}
}

type memory struct {
	files    map[string][]byte
	listings map[string][]Entry
}

func (m *memory) ReadFile(name string) ([]byte, error) {
	if data, found := m.files[name]; found {
		return data, nil
	}
	return nil, NotExist(name)
}

func (m *memory) ReadDir(name string) ([]Entry, error) {
	if entries, found := m.listings[name]; found {
		return entries, nil
	}
	return nil, NotExist(name)
}

// Overlay returns base with some files added or replaced.
func Overlay(base Tree, files map[string][]byte) Tree { return &overlay{base, Files(files)} }

type overlay struct{ base, top Tree }

func (o *overlay) ReadFile(name string) ([]byte, error) {
	if data, err := o.top.ReadFile(name); err == nil {
		return data, nil
	}
	return o.base.ReadFile(name)
}

func (o *overlay) Status(name string) Status { return StatusOf(o.base, name) }

func (o *overlay) OnDisk() Tree { return OnDisk(o.base) }

func (o *overlay) ReadDir(name string) ([]Entry, error) {
	below, err := o.base.ReadDir(name)
	above, topErr := o.top.ReadDir(name)
	if topErr != nil {
		return below, err
	}
	entries := slices.Concat(above, below)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name }), nil
}
