package plainyaml

import "strings"

// smallestCut is the size below which a block is better parsed with its document.
const smallestCut = 2048

// CutBlocks returns a text in which each large block under a key, if it passes [Check], is
// replaced by the word that standIn gives. The text is not parsed, so the key may be a line of
// some scalar: the caller has to see that each word turns up where it belongs.
func CutBlocks(text, key string, dialect Dialect, standIn func(block string) string) string {
	line := key + ":\n"
	if len(text) < smallestCut || !strings.Contains(text, line) || !onlyBreaksAtNewlines(text) {
		return text
	}
	var kept strings.Builder
	done := 0
	for at := 0; ; {
		i := strings.Index(text[at:], line)
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(line)
		indent := text[strings.LastIndexByte(text[:start], '\n')+1 : start]
		if IndentOf(indent) < len(indent) {
			continue
		}
		block := firstBlock(text[at:], len(indent))
		if len(block) >= smallestCut && strings.HasSuffix(block, "\n") && Check(block, dialect) {
			kept.WriteString(text[done:at-1] + " " + standIn(block) + "\n")
			done = at + len(block)
		}
		at += len(block)
	}
	if done == 0 {
		return text
	}
	return kept.String() + text[done:]
}

// firstBlock returns the lines at the start of a text that are blank, or indented further than parent.
func firstBlock(text string, parent int) string {
	size := 0
	for line := range strings.Lines(text) {
		if indent := IndentOf(line); indent <= parent && indent < len(line) && line[indent] != '\n' {
			break
		}
		size += len(line)
	}
	return text[:size]
}

// onlyBreaksAtNewlines reports whether YAML sees the same lines as this package.
func onlyBreaksAtNewlines(text string) bool {
	return !strings.Contains(text, "\r") && !strings.Contains(text, "\u0085") &&
		!strings.Contains(text, "\u2028") && !strings.Contains(text, "\u2029")
}

// ReplaceDocuments returns a file's text with each document that is plainly of a kind replaced by what
// replace gives. Such a document has no line breaks but newlines.
func ReplaceDocuments(text, kind string, replace func(document string) string) string {
	line := "kind: " + kind + "\n"
	const marker = "---\n"
	var replaced strings.Builder
	for part := range strings.SplitAfterSeq(text, "\n"+marker) {
		document := part
		if strings.HasSuffix(part, "\n"+marker) {
			document = strings.TrimSuffix(part, marker)
		}
		isOfKind := strings.HasPrefix(document, line) || strings.Contains(document, "\n"+line)
		// A marker with more on its line also starts a document.
		if isOfKind && !strings.Contains(document, "\n---") && onlyBreaksAtNewlines(document) {
			replaced.WriteString(replace(document) + part[len(document):])
		} else {
			replaced.WriteString(part)
		}
	}
	return replaced.String()
}
