package trace

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/kustomize"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A Diagnosis says why a build failed, in the user's terms.
type Diagnosis struct {
	Spot
	Message, Hint string
	// Other is a second place that is involved, if its File is set.
	Other Spot
	// Fetching says that a remote base or file is at fault.
	Fetching bool
	// Unparsed says that a file or a patch does not parse.
	Unparsed bool
	// Secrets are written in the build's files. kustomize may quote any part of them.
	Secrets []string
}

type fault struct {
	at, other     place
	message, hint string
	fetching      bool
	unparsed      bool
}

// Diagnose finds the cause of a Kustomization's failed build. kustomize's own
// message nests every attempt that it made, names no line, and may quote whole
// Secrets.
func (t *Tracer) Diagnose(u *engine.Unit) Diagnosis {
	b := t.build(u)
	var found *fault
	for _, suspect := range []func() *fault{
		b.placedError, b.badLayer, b.badReference, b.badFile, b.duplicate, b.badBehavior, b.badEdit, b.unexplained,
	} {
		if found = suspect(); found != nil {
			break
		}
	}
	patches, inputs := b.filesForSecrets()
	d := Diagnosis{
		Spot: t.resolve(u, found.at, 0), Message: found.message, Hint: found.hint,
		Fetching: found.fetching, Unparsed: found.unparsed,
	}
	d.Secret = d.Secret || patches[found.at.File] || inputs[found.at.File]
	d.Secrets = b.writtenSecrets(patches, inputs)
	if found.other.File != "" {
		d.Other = t.resolve(u, found.other, 0)
	}
	return d
}

const notManifestHint = "if the file is not a manifest, add a kustomization.yaml that lists the manifests; without " +
	"one, Flux applies every YAML file below the path"

func (b *build) placedError() *fault {
	err := b.whole().err
	if failure, ok := errors.AsType[*kustomize.SpecError](err); ok {
		f := &fault{at: place{Spec: &Query{Path: failure.Field}}, message: failure.Message}
		switch {
		case failure.Missing != "":
			f.message, f.hint = b.whyMissing(failure.Missing)
		case slices.Contains(failure.Field, "components"):
			f.hint = "write the path of a directory in the source, relative to spec.path"
		case slices.Contains(failure.Field, "path") && failure.Err == nil:
			f.hint = "write the path of a directory, relative to the root of the source"
		}
		return f
	}
	failure, ok := errors.AsType[*kustomize.FileError](err)
	if !ok {
		return nil
	}
	f := &fault{at: place{File: failure.File, Line: 1}, message: failure.Error()}
	if breach, pastLimit := errors.AsType[*limit.Error](err); pastLimit {
		f.hint, f.at.Secret = "split the file, or pass a higher --"+breach.Flag, true
	} else if failure.Ref != "" {
		f.at.seek(b.file(failure.File).lines, failure.Ref)
		f.hint, f.fetching = "check the URL and its ref, or keep a copy in the repository", true
		if cause, ok := errors.AsType[*source.Error](err); ok && cause.Hint != "" {
			f.hint = cause.Hint
		}
	} else if syntax := b.syntaxFault(failure.File); syntax != nil {
		return syntax
	} else if kustomize.IsKustomizationFile(failure.File) {
		return b.layerFault(failure.File, failure)
	} else {
		f.message = failure.File + ": " + f.message
		f.hint = notManifestHint
	}
	return f
}

func (b *build) syntaxFault(file string) *fault {
	cause, line := SyntaxError(read(b.unit.Result.Files, file))
	if cause == "" {
		return nil
	}
	hint := "check the indentation and brackets on this line and the one above; a value with \": \" in it needs quotes"
	switch {
	case strings.Contains(cause, "unknown anchor"):
		cause = "an alias names an anchor that is not defined"
		hint = "define the anchor above its first use, or put quotes around a value that begins with *"
	case strings.Contains(cause, "tab character"):
		hint = "indent with spaces"
	case strings.Contains(cause, "UTF-8") || strings.Contains(cause, "control characters"):
		hint = "save the file as UTF-8 text"
	}
	return &fault{
		at: place{File: file, Line: line}, message: fmt.Sprintf("%s is not valid YAML: %s", file, cause), hint: hint,
		unparsed: true,
	}
}

var fieldInError = regexp.MustCompile(`unknown field "([^"]*)"|key "([^"]*)" already set|` +
	`(?:struct field |into Kustomization)\S*?([A-Za-z]\w*)(?:\.\d+)? of type`)

func (b *build) layerFault(file string, err error) *fault {
	f := &fault{
		at: place{File: file, Line: 1}, unparsed: true,
		message: file + " is not a valid kustomization: " + brief(err),
	}
	match := fieldInError.FindStringSubmatch(err.Error())
	if match == nil {
		return f
	}
	f.at.seek(b.file(file).lines, strings.Join(match[1:], "")+":")
	f.hint = layerHint(match[1], match[2], match[3], err.Error())
	return f
}

func (b *build) badLayer() *fault {
	for _, layer := range b.whole().Layers {
		if layer.Err != nil {
			if syntax := b.syntaxFault(layer.File); syntax != nil {
				return syntax
			}
			return b.layerFault(layer.File, layer.Err)
		}
	}
	return nil
}

func (b *build) badReference() *fault {
	files, err := b.unit.Result.Files.Tree()
	if err != nil {
		return nil
	}
	whole := b.whole()
	for _, layer := range whole.layers {
		for _, ref := range layer.References() {
			target := layer.Resolve(ref.Target)
			f := &fault{at: b.inLayer(layer, Query{Path: ref.Field})}
			loaded := slices.IndexFunc(whole.Layers, func(l *kustomize.Layer) bool {
				return path.Dir(l.File) == target
			})
			isInsideTarget := strings.HasPrefix(path.Dir(layer.File)+"/", target+"/")
			switch kind := tree.KindOf(files, target); {
			case ref.IsRemote():
				continue
			case target == ".." || strings.HasPrefix(target, "../") || path.IsAbs(ref.Target):
				f.message = ref.Target + " is outside the source, where Flux does not read"
				f.hint = "move it into the repository, and write its path relative to this file"
			case kind == tree.Missing:
				f.message, f.hint = b.whyMissing(target)
			case kind == tree.Directory && !ref.Base:
				f.message, f.hint = target+" is a directory, but this field takes a file",
					"write the path of a file in it"
			case kind == tree.Directory && kustomize.FindFile(files, target) == "":
				f.message = target + " has no kustomization.yaml"
				f.hint = "add a kustomization.yaml there, or list the directory's files one by one"
			case kind == tree.Directory && isInsideTarget && strings.Contains(whole.err.Error(), "cycle"):
				f.message, f.hint = layer.File+" includes itself through "+ref.Target, "remove this entry"
			case loaded >= 0 && ref.Field[0] == "components" && whole.Layers[loaded].Kind != "Component":
				f.message = target + " is listed as a component, but is not one"
				f.hint = "list it under resources, or give it kind: Component"
			case loaded >= 0 && ref.Field[0] == "resources" && whole.Layers[loaded].Kind == "Component":
				f.message = target + " is a component, but is listed as a resource"
				f.hint = "list it under components, in a kustomization.yaml"
			default:
				continue
			}
			return f
		}
	}
	return nil
}

// whyMissing explains a name that is not in the artifact.
func (b *build) whyMissing(missing string) (message, hint string) {
	artifact := b.unit.Result.Files
	if artifact.Own && tree.KindOf(b.cluster.Repository, path.Join(artifact.Top, missing)) != tree.Missing {
		return missing + " is in the repository, but the source's ignore rules leave it out of the artifact",
			fmt.Sprintf("add the line !%s to the source's spec.ignore if it has one, or else to .sourceignore; "+
				"either one turns off Flux's default ignore rules",
				path.Base(missing))
	}
	message = missing + " does not exist"
	files, _ := artifact.Tree()
	for missing != "." && tree.KindOf(files, path.Dir(missing)) == tree.Missing {
		missing = path.Dir(missing)
	}
	entries, _ := files.ReadDir(path.Dir(missing))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	if nearest := near.Typo(path.Base(missing), names); nearest != "" {
		return message, "did you mean " + path.Join(path.Dir(missing), nearest) + "?"
	}
	hint = "create it (Flux ignores symbolic links)"
	if len(names) > 0 {
		hint += fmt.Sprintf(", or use a name that exists in %s/: %s", path.Dir(missing), near.List(names))
	}
	return message, hint
}

// manifests calls visit for the files that must hold YAML, until it finds a fault.
func (b *build) manifests(visit func(layer *kustomize.Layer, file string, isResource bool) *fault) *fault {
	for _, layer := range b.whole().layers {
		for _, ref := range layer.References() {
			file, field := layer.Resolve(ref.Target), ref.Field[0]
			if strings.HasSuffix(field, "Generator") || !slices.Contains(b.whole().Files, file) {
				continue
			}
			if f := visit(layer, file, field == "resources" || field == "bases"); f != nil {
				return f
			}
		}
	}
	return nil
}

func (b *build) badFile() *fault { return b.manifests(b.fileFault) }

func (b *build) fileFault(layer *kustomize.Layer, file string, isResource bool) *fault {
	if f := b.syntaxFault(file); f != nil {
		return f
	}
	for _, document := range b.file(file).documents {
		if first, again := repeatedKey(document); again != nil {
			return &fault{
				at:      place{File: file, Line: again.Line, Column: again.Column},
				other:   place{File: file, Line: first.Line, Column: first.Column},
				message: fmt.Sprintf("the key %s is given twice", again.Value), hint: "remove one of them",
			}
		}
		for _, field := range []object.Path{{"kind"}, {"metadata", "name"}, {"apiVersion"}} {
			if isResource && text(document, field...) == "" {
				f := &fault{
					at:      place{File: file, Line: document.Line},
					message: fmt.Sprintf("%s holds a document without %s", file, field),
					hint:    fmt.Sprintf("add %s, or remove the file from resources if it is not a manifest", field),
				}
				if layer.Generated {
					f.hint = notManifestHint
				}
				return f
			}
		}
	}
	return nil
}

func repeatedKey(n *node) (first, again *node) {
	seen := map[string]*node{}
	for i, inner := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 && inner.Value != "<<" {
			if seen[inner.Value] != nil {
				return seen[inner.Value], inner
			}
			seen[inner.Value] = inner
		}
		first, again = repeatedKey(inner)
		if again != nil {
			return first, again
		}
	}
	return nil, nil
}

var duplicateInError = regexp.MustCompile(`already registered id: (\w+)\.[^/\s]*/(\S+)\.[^.\s']+|ID conflict`)

func (b *build) duplicate() *fault {
	match := duplicateInError.FindStringSubmatch(b.whole().err.Error())
	if match == nil {
		return nil
	}
	seen := map[string]place{}
	return b.manifests(func(_ *kustomize.Layer, file string, isResource bool) *fault {
		for _, document := range b.file(file).documents {
			id := text(document, "kind") + "/" + text(document, "metadata", "name")
			if !isResource || match[1] != "" && id != match[1]+"/"+match[2] {
				continue
			}
			here := b.walk(document, name.Path, nil).place(nil, name)
			here.File = file
			if first, found := seen[id]; found {
				return &fault{
					at: here, other: first, message: id + " is in this build twice, in one namespace",
					hint: "remove or rename one of them, or list one under patches in place of resources",
				}
			}
			seen[id] = here
		}
		return nil
	})
}

var behaviorInError = regexp.MustCompile(
	`Kind:"(ConfigMap|Secret)"[^}]*}, Name:"([^"]*)", Namespace:"[^"]*"} (does not exist|exists);.*merge or replace`)

// badBehavior finds a generator whose behavior does not fit what the bases generate.
func (b *build) badBehavior() *fault {
	match := behaviorInError.FindStringSubmatch(b.whole().err.Error())
	if match == nil {
		return nil
	}
	kind, generated, exists := match[1], match[2], match[3] == "exists"
	f := &fault{
		message: fmt.Sprintf("the generator of %s %s has nothing to merge into or replace", kind, generated),
		hint:    "remove behavior, or use the name and namespace that the generator in the base has",
	}
	if exists {
		f.message = fmt.Sprintf("%s %s is generated, but the build has it already", kind, generated)
		f.hint = "set behavior: merge or behavior: replace on the generator, or give it another name"
	}
	for _, layer := range b.whole().Layers {
		for _, generator := range layer.DataGenerators() {
			isNew := generator.Behavior != "merge" && generator.Behavior != "replace"
			if generator.Kind == kind && generator.Name == generated && isNew == exists {
				f.at = b.inLayer(layer, Query{Path: generator.Field.Child("name")})
				return f
			}
		}
	}
	return nil
}

// badEdit finds the first edit with which the build fails.
func (b *build) badEdit() *fault {
	edits := b.whole().edits
	if len(edits) == 0 || b.upTo(0).err != nil {
		return nil
	}
	n := sort.Search(len(edits)-1, func(n int) bool { return b.upTo(n+1).err != nil })
	message := brief(b.upTo(n + 1).err)
	if strings.Contains(message, "in var '") {
		return nil
	}
	f := &fault{
		message: "this entry of " + edits[n].field + " cannot be applied: " + message,
		hint:    editHint(edits[n].field, message),
	}
	if patch, _, isPatch := edits[n].patch(); isPatch {
		_, err := parse([]byte(patch.Patch))
		f.unparsed = err != nil
	}
	f.at = b.inPatch(edits[n], Query{}, func(documents []*node) (h hit) {
		for _, document := range documents {
			if h.value == nil {
				h = b.walk(document, name.Path, nil)
			}
			for _, operation := range document.Content {
				pointer := text(operation, "path")
				if document.Kind == yaml.SequenceNode && pointer != "" && strings.Contains(message, pointer) {
					f.hint = "add needs the field's parent to exist, and replace and remove need the field itself: " +
						"add what is missing first, or use a strategic merge patch"
					return b.walk(operation, object.Path{"path"}, nil)
				}
			}
		}
		return h
	})
	return f
}

func (b *build) unexplained() *fault {
	whole := b.whole()
	f := &fault{at: place{Spec: &Query{Path: object.Path{"spec", "path"}}}, message: "kustomize fails"}
	if whole.err != nil {
		f.message += ": " + brief(whole.err)
	}
	for i, layer := range whole.Layers {
		if field := suspectField(layer, f.message); field != "" || i == 0 {
			f.at, f.hint = b.inLayer(layer, At(field)), fieldHint(field)
			if field == "secretGenerator" {
				f.message = "a secretGenerator's inputs do not load"
			}
		}
	}
	return f
}

func suspectField(layer *kustomize.Layer, message string) string {
	generating := strings.Contains(message, "KV pairs") || strings.Contains(message, "key ")
	switch {
	case len(layer.Vars) > 0 && strings.Contains(message, "var"): //nolint:staticcheck // deprecated, but still built
		return "vars"
	case len(layer.SecretGenerator) > 0 && generating:
		return "secretGenerator"
	case len(layer.ConfigMapGenerator) > 0 && generating:
		return "configMapGenerator"
	case len(layer.HelmCharts) > 0:
		return "helmCharts"
	}
	return ""
}

var (
	// kustomize wraps a cause once for each layer above it.
	wrapping = regexp.MustCompile(`(?s)^.*(?:of path '[^']*'|accumulation err='.*'|accumulating resources|while decoding JSON): "?`)
	// From these on, a message quotes an object or a patch.
	quotation = regexp.MustCompile(`(?s)[ :]*(?:\[?\{"|&\{|map\[|\[patch:|\n|\\n).*`)
)

func brief(err error) string {
	cause := wrapping.ReplaceAllString(kustomize.WithoutPatch(err.Error()), "")
	return quotation.ReplaceAllString(cause, "")
}
