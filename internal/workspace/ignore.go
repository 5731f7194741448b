package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/config"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/option"
	"github.com/preflux/preflux/result"
)

// addUnusedIgnores reports the entries of ignore that have silenced nothing, if the call
// has seen all that they might have.
func (c *call) addUnusedIgnores(summaries []*summary) {
	file := c.head.config
	isWhole := c.head.dir == "." || c.head.dir == file.Path
	if len(file.Ignore) == 0 || !isWhole || c.base != nil || len(c.Clusters) > 0 || !c.selector.all() {
		return
	}
	positions := config.IgnorePositions(c.head.configFrom, c.limits)
	first := summaries[0]
	for i := range file.Ignore {
		entry, pos := &file.Ignore[i], result.Pos{File: config.FileName}
		if i < len(positions) {
			pos = positions[i]
		}
		_, isUsed := c.matched.Load(entry)
		mayBeHidden := slices.ContainsFunc(summaries, func(sum *summary) bool {
			return slices.ContainsFunc(sum.unrendered, entry.CoversUnit)
		})
		f, canTell := check.UnusedIgnore(pos, entry.Rule)
		if isUsed || mayBeHidden || !canTell {
			continue
		}
		level := file.Rules[f.Rule]
		if level == check.Off || c.checkOptions(c.head).Silenced(f) {
			first.silenced++
			continue
		}
		if level != "" {
			f.Severity = result.Severity(level)
		}
		first.findings = append(first.findings, reported{check.Finding{Finding: f}, f})
	}
}

// mostBaselineRounds bounds the search for findings that show only once others are silenced.
const mostBaselineRounds = 10

// IgnoreExisting is Init, with an entry of ignore for each finding that is left. The
// edit's fixes are those findings.
func (w *Workspace) IgnoreExisting(ctx context.Context, allowUnchecked bool) (result.Edit, error) {
	if w.config.Untrusted {
		return result.Edit{}, errors.New("an untrusted run has the base's configuration, so it cannot extend this")
	}
	edit, err := w.Init(ctx)
	edit.Fixes = nil
	for round := 0; err == nil && round < mostBaselineRounds; round++ {
		var entries []config.Ignore
		var found []result.Finding
		entries, found, err = w.entriesFor(ctx, option.Call{
			Overlay: map[string][]byte{config.FileName: []byte(edit.After)}, AllowUnchecked: allowUnchecked,
		})
		if len(entries) == 0 {
			break
		}
		var extended []byte
		extended, err = config.AddIgnores([]byte(edit.After), entries)
		edit.After, edit.Fixes = string(extended), append(edit.Fixes, found...)
	}
	return edit, err
}

// entriesFor tests the repository, and returns an entry of ignore for each finding.
func (w *Workspace) entriesFor(ctx context.Context, options option.Call) ([]config.Ignore, []result.Finding, error) {
	c, err := w.begin(ctx, options, purpose{predicts: true, isWhole: true})
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	summaries, err := c.test()
	if err != nil {
		return nil, nil, err
	}
	var entries []config.Ignore
	var found []result.Finding
	indexOf := map[string]int{}
	for _, sum := range summaries {
		for _, f := range sum.findings {
			if f.Unreachable && (!f.Unchecked || !c.AllowUnchecked) {
				return nil, nil, fmt.Errorf("%s cannot be checked, so its findings are not known: %s; "+
					"--allow-unchecked goes on without them", f.shown.Unit, f.shown.Message)
			} else if f.Unreachable {
				continue
			}
			entry := exactEntry(f)
			key := fmt.Sprintf("%#v", entry)
			if _, known := indexOf[key]; !known {
				indexOf[key] = len(entries)
				entries, found = append(entries, entry), append(found, f.shown)
			}
			known, name := &entries[indexOf[key]], config.Literal(f.Cluster)
			if !slices.Contains(known.Clusters, name) {
				known.Clusters = append(known.Clusters, name)
			}
		}
	}
	for i := range entries {
		if len(entries[i].Clusters) == len(summaries) {
			entries[i].Clusters = nil
		}
	}
	return entries, found, nil
}

// oneToAField are the rules whose findings are told apart by their field.
var oneToAField = []string{"schema", "dropped-field", "values-unused"}

// exactEntry returns the entry that matches a finding wherever it moves, and as little
// else as it can. It holds only what may be shown.
func exactEntry(f reported) config.Ignore {
	glob := func(shown string) string {
		return strings.ReplaceAll(config.Literal(shown), config.Literal(secrecy.Hidden), "*")
	}
	entry := config.Ignore{Rule: f.Rule}
	if f.shown.Message == f.Message {
		entry.Message = f.Message
	}
	// What many objects share is told of at whichever comes first.
	if entry.Message != "" && f.Rule == "assumed" {
		return entry
	}
	entry.Object = glob(f.shown.Object)
	if f.shown.Field == f.Field {
		entry.Field = f.Field
	}
	if entry.Field != "" && slices.Contains(oneToAField, f.Rule) {
		entry.Message = ""
	}
	if entry.Object == "" {
		entry.Units = []string{glob(f.shown.Unit)}
	}
	if entry.Object == "" && entry.Message == "" && f.File != "" {
		entry.Paths = []string{config.Literal(f.File)}
	}
	return entry
}
