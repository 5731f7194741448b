package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/preflux/preflux/report"
)

// manual returns the text of some pages under docs.
func manual(t *testing.T, pages ...string) string {
	t.Helper()
	var text strings.Builder
	for _, page := range pages {
		data, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		text.Write(data)
	}
	return text.String()
}

// commands returns every command below the root, by its name without "preflux".
func commands() map[string]*cobra.Command {
	root := new(app).root()
	root.InitDefaultCompletionCmd()
	all := map[string]*cobra.Command{}
	var visit func(parent *cobra.Command)
	visit = func(parent *cobra.Command) {
		for _, cmd := range parent.Commands() {
			all[strings.TrimPrefix(cmd.CommandPath(), "preflux ")] = cmd
			visit(cmd)
		}
	}
	visit(root)
	return all
}

// mentions reports whether the text has the whole of a name, so that --path-orig does not count for --path.
func mentions(text, name string) bool {
	return regexp.MustCompile("[`( ]" + regexp.QuoteMeta(name) + `[^\w-]`).MatchString(text)
}

func TestTheManualHasEveryCommand(t *testing.T) {
	text := manual(t, "commands.md", "install.md")
	for name, cmd := range commands() {
		if !mentions(text, "`"+name) && !mentions(text, "preflux "+name) {
			t.Errorf("the manual lacks the command %s", name)
		}
		if cmd.ValidArgsFunction == nil {
			continue
		}
		subjects, _ := cmd.ValidArgsFunction(cmd, nil, "")
		for _, subject := range subjects {
			isKind := subject == "all" || kinds[subject] != ""
			if !mentions(text, name+" "+subject) && (!isKind || !strings.Contains(text, "`"+subject+"`")) {
				t.Errorf("the manual lacks the command %s %s", name, subject)
			}
		}
	}
}

func TestTheManualHasEveryFlag(t *testing.T) {
	text := manual(t, "commands.md", "limits.md", "flate.md", "install.md")
	for name, cmd := range commands() {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if !mentions(text, "--"+flag.Name) {
				t.Errorf("the manual lacks --%s of %s", flag.Name, name)
			}
			if flag.Shorthand != "" && !strings.Contains(text, "`-"+flag.Shorthand+"`, `--"+flag.Name) {
				t.Errorf("the manual lacks -%s of %s", flag.Shorthand, name)
			}
		})
	}
}

func TestTheManualHasEveryFormat(t *testing.T) {
	_, table, _ := strings.Cut(manual(t, "commands.md"), "\n## Output formats\n")
	table, _, _ = strings.Cut(table, "\n## ")
	names := []string{"diff images", "get graph"}
	for name, cmd := range commands() {
		// The -o of kustomize names a file.
		if cmd.Flags().Lookup("output") != nil && name != "kustomize" {
			names = append(names, name)
		}
	}
	for _, name := range names {
		_, row, _ := strings.Cut(table, "\n| `"+name+"` |")
		row, _, _ = strings.Cut(row, "\n")
		var shown []string
		for _, match := range regexp.MustCompile("`([a-z]+)`").FindAllStringSubmatch(row, -1) {
			shown = append(shown, match[1])
		}
		formats := strings.Join(report.Formats(name), ", ")
		if formats == "" || strings.Join(shown, ", ") != formats {
			t.Errorf("the manual gives %s the formats %q, but it has %q", name, shown, formats)
		}
	}
}
