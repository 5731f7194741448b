package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	swapi "github.com/fluxcd/source-watcher/api/v2/v1beta1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/tree"
)

// Generated is an ExternalArtifact that an ArtifactGenerator makes.
type Generated struct {
	Namespace, Name string
	Labels          map[string]string // spec.commonMetadata's, and what spec.pathPattern captured
	Artifact        *Artifact
}

// Generate runs an ArtifactGenerator on its sources, which are given by alias.
//
// Unless an artifact takes a source's revision, its own is "latest@" and a
// digest. That changes whenever Flux's would, but is not the same number: Flux
// hashes an archive, file modes included.
func Generate(
	generator *swapi.ArtifactGenerator, sources map[string]*Artifact, limits limit.Limits,
) ([]Generated, error) {
	aliases := map[string]bool{}
	for i, input := range generator.Spec.Sources {
		if aliases[input.Alias] {
			return nil, mistake("sources."+strconv.Itoa(i)+".alias", "two sources have the alias %s", input.Alias).
				withHint("give each source an alias of its own")
		}
		aliases[input.Alias] = true
	}
	matches, err := matchPaths(generator.Spec.PathPattern, sources)
	if err != nil {
		return nil, err
	}
	var all []Generated
	taken := map[[2]string]bool{}
	for _, captured := range matches {
		for i, output := range generator.Spec.OutputArtifacts {
			g := generation{
				sources: sources, captured: captured, field: "artifacts." + strconv.Itoa(i),
				files: newLayout(limits.OrDefault()),
			}
			generated, err := g.run(generator, output)
			if err != nil {
				return nil, err
			}
			id := [2]string{generated.Namespace, generated.Name}
			if taken[id] {
				return nil, mistake(g.field+".name", "two artifacts are named %s", generated.Name)
			}
			taken[id] = true
			all = append(all, generated)
		}
	}
	return all, nil
}

// A generation is the making of one artifact.
type generation struct {
	sources  map[string]*Artifact
	captured captures
	field    string
	files    *layout
}

func (g *generation) run(generator *swapi.ArtifactGenerator, output swapi.OutputArtifact) (Generated, error) {
	lower := g.captured.lowerCase()
	generated := Generated{Labels: map[string]string{}}
	if common := generator.Spec.CommonMetadata; common != nil {
		maps.Copy(generated.Labels, common.Labels)
	}
	maps.Copy(generated.Labels, lower)
	var err error
	if generated.Name, err = lower.expand(output.Name); err == nil &&
		len(validation.IsDNS1123Subdomain(generated.Name)) > 0 {
		err = fmt.Errorf("%q is not a valid name for an ExternalArtifact", generated.Name)
	}
	if err != nil {
		return Generated{}, mistake(g.field+".name", "%w", err)
	}
	if generated.Namespace, err = lower.expand(cmp.Or(output.Namespace, generator.Namespace)); err != nil {
		return Generated{}, mistake(g.field+".namespace", "%w", err)
	}
	for i, operation := range output.Copy {
		err := g.copy(operation)
		if _, ofSource := errors.AsType[*Error](err); ofSource {
			return Generated{}, err
		}
		if isLimit(err) {
			return Generated{}, asError(fmt.Errorf("artifact %s: %w", generated.Name, err))
		}
		if err != nil {
			return Generated{}, mistake(fmt.Sprintf("%s.copy.%d.from", g.field, i), "artifact %s: copying %s: %w",
				generated.Name, operation.From, err).withHint(aliasHint(operation.From, g.sources))
		}
	}
	files := withoutDefaults(g.files) // See Build in source-watcher's internal/builder.
	content, err := contentKey(files, ".")
	if isLimit(err) {
		return Generated{}, asError(err)
	}
	if err != nil {
		return Generated{}, mistake(g.field, "artifact %s: %w", generated.Name, err)
	}
	artifact := FromTree(files, "latest@"+digestOf(content))
	artifact.digest = digestOf(content)
	artifact.origin = func(name string) (*Artifact, string) {
		return g.files.files[name].from, g.files.files[name].original
	}
	if output.Revision != "" {
		from := g.sources[strings.TrimPrefix(output.Revision, "@")]
		if from == nil {
			return Generated{}, mistake(g.field+".revision", "no source has the alias %s", output.Revision).
				withHint(aliasHint(output.Revision, g.sources))
		}
		artifact.Revision = from.Revision
	}
	generated.Artifact = artifact
	return generated, nil
}

// cutAlias splits "@alias/path" into that source and the path.
func cutAlias(ref string, sources map[string]*Artifact) (*Artifact, tree.Tree, string, error) {
	alias, name, _ := strings.Cut(ref, "/")
	from := sources[strings.TrimPrefix(alias, "@")]
	if from == nil || !strings.HasPrefix(alias, "@") {
		return nil, nil, "", fmt.Errorf("no source has the alias %s", alias)
	}
	files, err := from.Tree()
	return from, files, name, err
}

// aliasHint offers the aliases that there are, if "@alias/path" has none of them.
func aliasHint(ref string, sources map[string]*Artifact) string {
	alias, _, _ := strings.Cut(strings.TrimPrefix(ref, "@"), "/")
	if sources[alias] != nil {
		return ""
	}
	return nearest("alias", alias, slices.Sorted(maps.Keys(sources)))
}

// captures are what the placeholders of a pathPattern stand for in one
// directory. Nil means that there is no pattern, and braces are plain text.
type captures map[string]string

func (c captures) lowerCase() captures {
	lower := maps.Clone(c)
	for name, text := range lower {
		lower[name] = strings.ToLower(text)
	}
	return lower
}

func (c captures) expand(template string) (string, error) {
	if c == nil {
		return template, nil
	}
	return replacePlaceholders(template, func(text string) string { return text }, func(name string) (string, error) {
		if text, found := c[name]; found {
			return text, nil
		}
		return "", fmt.Errorf("pathPattern has no {%s}", name)
	})
}

func replacePlaceholders(
	template string, literal func(string) string, placeholder func(name string) (string, error),
) (string, error) {
	var result strings.Builder
	for rest := template; rest != ""; {
		before, after, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		if opened != closed || strings.Contains(before, "}") {
			return "", fmt.Errorf("the braces in %q do not pair up", template)
		}
		result.WriteString(literal(before))
		rest = after
		if opened {
			text, err := placeholder(name)
			if err != nil {
				return "", err
			}
			result.WriteString(text)
		}
	}
	return result.String(), nil
}

// matchPaths returns the captures of each directory that a pathPattern matches.
func matchPaths(pattern string, sources map[string]*Artifact) ([]captures, error) {
	if pattern == "" {
		return []captures{nil}, nil
	}
	_, files, template, err := cutAlias(pattern, sources)
	if _, ofSource := errors.AsType[*Error](err); ofSource {
		return nil, err
	}
	if err != nil {
		return nil, mistake("pathPattern", "%w", err).withHint(aliasHint(pattern, sources))
	}
	seen := map[string]bool{}
	expression, err := replacePlaceholders(template, regexp.QuoteMeta, func(name string) (string, error) {
		if seen[name] || len(validation.IsCIdentifier(name))+len(validation.IsQualifiedName(name)) > 0 {
			return "", fmt.Errorf("{%s} is repeated, or is not a name of letters, digits and inner underscores", name)
		}
		seen[name] = true
		return "(?P<" + name + ">[^/]+)", nil
	})
	if err != nil {
		return nil, mistake("pathPattern", "%w", err)
	}
	matcher, err := regexp.Compile("^" + expression + "$")
	if err != nil {
		return nil, mistake("pathPattern", "%w", err)
	}
	var all []captures
	err = tree.Walk(files, ".", func(dir string, isDir bool) error {
		if !isDir || strings.Count(dir, "/") < strings.Count(template, "/") {
			return nil
		}
		if match := matcher.FindStringSubmatch(dir); match != nil {
			captured := captures{}
			for i, name := range matcher.SubexpNames()[1:] {
				captured[name] = match[i+1]
				if len(validation.IsValidLabelValue(strings.ToLower(match[i+1]))) > 0 {
					return mistake("pathPattern", "{%s} matches %q in %s, which is not a valid label value", name,
						match[i+1], dir)
				}
			}
			all = append(all, captured)
		}
		return fs.SkipDir
	})
	return all, asError(err)
}
