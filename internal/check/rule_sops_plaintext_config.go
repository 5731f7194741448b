package check

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/internal/memo"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A creationRule is an entry of a .sops.yaml. It says which values of which files to encrypt.
type creationRule struct {
	config string // the .sops.yaml
	files  *regexp.Regexp
	values selection
}

// sopsConfigs finds the .sops.yaml that is nearest to each file.
type sopsConfigs struct {
	repository tree.Tree
	byDir      memo.Map[string, []creationRule]
}

// ruleFor takes, as sops does, the first rule that matches a file's name from the configuration's directory.
func (c *sopsConfigs) ruleFor(file string) (rule creationRule, isCovered bool) {
	for _, rule := range c.rulesIn(path.Dir(file)) {
		if rule.files.MatchString(strings.TrimPrefix(file, path.Dir(rule.config)+"/")) {
			return rule, true
		}
	}
	return creationRule{}, false
}

// rulesIn returns none for a .sops.yaml that sops itself refuses.
func (c *sopsConfigs) rulesIn(dir string) []creationRule {
	return c.byDir.Get(dir, func() (rules []creationRule) {
		file := path.Join(dir, ".sops.yaml")
		data, err := c.repository.ReadFile(file)
		if err != nil && dir != path.Dir(dir) {
			return c.rulesIn(path.Dir(dir))
		}
		config, _ := object.DecodeYAML(data)
		for _, rule := range object.List(config, "creation_rules") {
			files, err := regexp.Compile(object.String(rule, "path_regex"))
			if err != nil {
				return nil
			}
			rules = append(rules, creationRule{file, files, selectionIn(textMap(object.Map(rule)))})
		}
		return rules
	})
}

// A selection says which values of a file SOPS encrypts. It is zero if that is not stated.
type selection struct {
	pattern *regexp.Regexp
	// The pattern is for keys, or else for comments. What it matches is encrypted, or else left in the clear.
	isForComments, encrypts bool
}

// selectionIn reads a creation rule, or a file's metadata. SOPS allows only one of these settings.
func selectionIn(settings map[string]string) selection {
	for _, form := range []string{"suffix", "regex", "comment_regex"} {
		encrypted := settings["encrypted_"+form]
		text := cmp.Or(encrypted, settings["unencrypted_"+form])
		if text == "" {
			continue
		}
		if form == "suffix" {
			text = regexp.QuoteMeta(text) + "$"
		}
		pattern, err := regexp.Compile(text)
		if err != nil {
			pattern = regexp.MustCompile(`[^\s\S]`) // To SOPS, a pattern that does not compile matches nothing.
		}
		return selection{pattern: pattern, isForComments: form == "comment_regex", encrypts: encrypted != ""}
	}
	return selection{}
}

// covers follows Tree.shouldBeEncrypted in SOPS.
func (s selection) covers(value trace.PlainValue) bool {
	if s.pattern == nil {
		return !slices.ContainsFunc(value.Keys, func(key string) bool { return strings.HasSuffix(key, "_unencrypted") })
	}
	if !s.isForComments {
		return slices.ContainsFunc(value.Keys, s.pattern.MatchString) == s.encrypts
	}
	isMarked := false
	for line := range strings.Lines(strings.Join(value.Comments, "\n")) {
		comment, isComment := strings.CutPrefix(strings.TrimSpace(line), "#")
		isMarked = isMarked || isComment && s.pattern.MatchString(comment)
	}
	return isMarked == s.encrypts
}
