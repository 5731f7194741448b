package source

import "strings"

// Mirrors maps the start of a URL to what is fetched in its place. A side without a scheme
// stands for the one that the URL has.
type Mirrors map[string]string

// Rewrite applies the mirror that matches the most of an address, if any does.
func (m Mirrors) Rewrite(address string) string {
	rewritten, least, best := address, len(address), ""
	for from, to := range m {
		scheme, rest, matches := cutStart(address, strings.TrimSuffix(from, "/"))
		// Of two that match as much, the longer has the scheme.
		if !matches || len(rest) > least || len(rest) == least && len(from) < len(best) {
			continue
		}
		if strings.Contains(to, "://") {
			scheme = ""
		}
		rewritten, least, best = scheme+strings.TrimSuffix(to, "/")+rest, len(rest), from
	}
	return rewritten
}

// cutStart returns the scheme of an address, and what follows a start. That has to end with
// a whole host or step of the path: github.com does not begin github.community.
func cutStart(address, start string) (scheme, rest string, matches bool) {
	if end := strings.Index(address, "://"); end >= 0 {
		scheme = address[:end+len("://")]
	}
	if !strings.Contains(start, "://") {
		address = address[len(scheme):]
	}
	rest, matches = strings.CutPrefix(address, start)
	afterName := strings.TrimPrefix(rest, ".git")
	return scheme, rest, matches && (afterName == "" || afterName[0] == '/' || afterName[0] == '?')
}
