package engine

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/flux"
	"github.com/preflux/preflux/internal/postbuild"
	"github.com/preflux/preflux/internal/sops"
	"github.com/preflux/preflux/object"
)

// leftAlone are the labels or annotations that keep an object from being sent.
var leftAlone = map[string]string{
	flux.ReconcileDisabled.Key: flux.ReconcileDisabled.Value,
	flux.Ignore.Key:            flux.Ignore.Value,
}

// finish takes each built object through the steps of kustomize-controller that
// follow the build.
func (r *kustomizationRun) finish(build *built, reads *inquiry, rendering *Rendering) error {
	f := r.newFinisher(build)
	seen := map[object.ID]bool{}
	for _, raw := range build.objects {
		done, err := f.finishOnce(raw, reads)
		if err != nil {
			return err
		}
		rendering.Build.Issued = rendering.Build.Issued.With(done.issued...)
		id, remarks := raw.ID(), slices.Clip(done.remarks)
		if final := done.object; final != nil {
			id = final.ID()
			if id != raw.ID() {
				if rendering.Build.BuiltAs == nil {
					rendering.Build.BuiltAs = map[object.ID]object.ID{}
				}
				rendering.Build.BuiltAs[id] = raw.ID()
			}
			if seen[id] && !final.Placeholders.In(id.String()) {
				remarks = append(remarks, Remark{Kind: Duplicate, Path: object.Path{"metadata", "name"}})
			}
			seen[id] = true
			if done.isLeftAlone {
				rendering.Build.Unsent = append(rendering.Build.Unsent, final)
			} else {
				rendering.Objects = append(rendering.Objects, final)
			}
		}
		for _, remark := range remarks {
			remark.Object = id
			// A key service may answer next time.
			rendering.transient = rendering.transient || remark.Kind == Undecryptable && r.keys != nil
			rendering.Build.Remarks = append(rendering.Build.Remarks, remark)
		}
	}
	return nil
}

// A finisher finishes the objects of one build.
type finisher struct {
	*kustomizationRun
	built *built
	// shared has the placeholders that may have gone into any object.
	shared object.Placeholders
	// settings stands for all that bears on an object without ciphertext, apart from its variables.
	settings cache.Key
}

// finished is what becomes of one built object. It must not be modified.
type finished struct {
	object      *object.Object // nil if it is dropped
	isLeftAlone bool
	remarks     []Remark
	issued      object.Placeholders // by substitution
}

func (r *kustomizationRun) newFinisher(build *built) *finisher {
	f := &finisher{kustomizationRun: r, built: build}
	f.shared = build.placeholders.With(r.definition.Manifest.Placeholders...)
	f.settings = r.finishInputs().With(fmt.Sprint(r.spec.Decryption != nil, f.shared))
	return f
}

// finishOnce does the work only once for an object that is the same, and has the same variables, in many
// clusters or after an edit to another one.
func (f *finisher) finishOnce(raw *object.Object, reads *inquiry) (finished, error) {
	// These also depend on the keys, and on how the whole build has written its expressions.
	if raw.Contains(`"sops":`) || raw.Kind == "Secret" || f.Typed && raw.Contains("${") {
		return f.finishObject(raw, reads)
	}
	digest := raw.Digest()
	one, err := f.do(&f.store.finished, task{
		inputs: f.settings.With(string(digest[:])),
		answer: f.answer,
		render: func(asked *inquiry) (*Rendering, error) {
			done, err := f.finishObject(raw, asked)
			return &Rendering{finished: &done}, err
		},
	})
	if err != nil {
		return finished{}, err
	}
	reads.askAll(one.asked)
	return *one.finished, nil
}

func (f *finisher) finishObject(raw *object.Object, reads *inquiry) (done finished, err error) {
	decryptor := &sops.Decryptor{Keys: f.keys}
	fields := f.decrypt(decryptor, raw, &done.remarks)
	used := slices.Concat(f.shared, decryptor.Issued)
	if f.spec.PostBuild != nil && (f.spec.Decryption != nil || maySubstitutionChange(raw)) {
		substitution := f.substitution(reads, &used)
		fields = f.substitute(substitution, fields, &done.remarks)
		done.issued = substitution.Issued
	}
	current := &unstructured.Unstructured{Object: fields}
	switch {
	case ssautil.IsKustomization(current):
		return finished{issued: done.issued}, nil
	case !ssautil.IsKubernetesObject(current):
		done.remarks = append(done.remarks, Remark{Kind: DroppedObject, Path: object.Path{"metadata", "name"}})
		return done, nil
	}
	f.prepare(current, &done.remarks)
	final, err := object.New(current.Object)
	if err != nil {
		return done, err
	}
	done.object = final.Holding(done.issued.With(used...))
	done.isLeftAlone = ssautil.AnyInMetadata(current, leftAlone)
	return done, nil
}

func (r *kustomizationRun) decrypt(decryptor *sops.Decryptor, raw *object.Object, remarks *[]Remark) map[string]any {
	fields := raw.Fields()
	switch {
	case strings.EqualFold(object.String(fields, "metadata", "annotations", flux.KustomizeGroup+"/decrypt"),
		"disabled"):
	case r.spec.Decryption != nil:
		plain, err := decryptor.Object(fields)
		if err != nil {
			*remarks = append(*remarks, Remark{Kind: Undecryptable, Detail: err.Error()})
			decryptor.Keys = nil
			plain, _ = decryptor.Object(raw.Fields())
		}
		if plain != nil {
			return plain
		}
	case sops.Encrypted(fields):
		*remarks = append(*remarks, Remark{Kind: Ciphertext})
	case raw.Is("", "Secret"):
		content := Content(raw)
		for _, key := range slices.Sorted(maps.Keys(content)) {
			if sops.IsDocument(content[key]) || strings.HasPrefix(string(content[key]), "ENC[AES256_GCM,") {
				*remarks = append(*remarks, Remark{Kind: Ciphertext, Path: object.Path{"data", key}})
				break
			}
		}
	}
	return fields
}

// prepare adds the owner labels, normalises, and adds the common metadata.
func (r *kustomizationRun) prepare(current *unstructured.Unstructured, remarks *[]Remark) {
	// Flux reads a map with one value that is not a string as empty, and writes
	// its own entries over it.
	overwrite := func(section string) {
		entries := object.Map(current.Object, "metadata", section)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, isString := entries[key].(string); !isString && entries[key] != nil {
				*remarks = append(*remarks, Remark{Kind: DroppedLabels, Path: object.Path{"metadata", section, key}})
				return
			}
		}
	}
	overwrite("labels")
	labels := current.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[flux.KustomizeGroup+"/name"], labels[flux.KustomizeGroup+"/namespace"] = r.id.Name, r.id.Namespace
	current.SetLabels(labels)

	var dropped []apiserver.Dropped
	current.Object, dropped = apiserver.Normalize(current.Object)
	for _, field := range dropped {
		if field.Path[0] != "sops" {
			*remarks = append(*remarks, Remark{
				Kind: DroppedField, Path: field.Path, Detail: field.Nearest, IsOnlyNear: field.IsOnlyNear,
			})
		}
	}
	if common := r.spec.CommonMetadata; common != nil {
		if len(common.Annotations) > 0 {
			overwrite("annotations")
		}
		ssautil.SetCommonMetadata([]*unstructured.Unstructured{current}, common.Labels, common.Annotations)
	}
	if current.GetAPIVersion() == "v1" && current.GetKind() == "Secret" && current.Object["sops"] != nil {
		for i := range *remarks {
			if (*remarks)[i].Kind == Ciphertext {
				(*remarks)[i].Kind = Undecrypted
			}
		}
	}
}

// substitution adds to used the placeholders in the variables that it reads.
func (f *finisher) substitution(reads *inquiry, used *object.Placeholders) *postbuild.Substitution {
	variables := f.result.Variables
	substitution := &postbuild.Substitution{
		Open: variables.Open, Strict: f.flags.Strict, Limits: f.Limits,
		Lookup: func(name string) (string, bool) {
			reads.ask(aboutVariable, name)
			value, placeholders, set := variables.value(name)
			*used = append(*used, placeholders...)
			return value, set
		},
	}
	if f.Typed {
		crd := func(apiVersion, kind string) *object.Object {
			reads.ask(aboutCRD, subject(apiVersion, kind))
			return append(slices.Clone(f.crd(apiVersion, kind)), nil)[0]
		}
		substitution.Typed = TypedBy(f.cluster.Server(), f.built.unquoted, crd)
	}
	return substitution
}

// TypedBy returns the rule by which typed substitution decides that a field is
// not a string: its schema says so, or it has no schema, was written without
// quotes, and gets a whole number or a boolean that reads back as the same text.
func TypedBy(
	server *apiserver.Server, unquoted map[string]bool, crd func(apiVersion, kind string) *object.Object,
) func(map[string]any, object.Path, string) bool {
	return func(fields map[string]any, at object.Path, value string) bool {
		apiVersion, kind := object.String(fields, "apiVersion"), object.String(fields, "kind")
		whole, err := json.Number(value).Int64()
		exact := err == nil && strconv.FormatInt(whole, 10) == value
		switch server.Wants(apiVersion, kind, crd(apiVersion, kind), at) {
		case apiserver.Number, apiserver.Boolean, apiserver.Structure:
			return true
		case apiserver.IntOrString:
			return exact
		case apiserver.Any:
			return unquoted[object.String(fields, at...)] && (exact || value == "true" || value == "false")
		}
		return false
	}
}

var longNumber = regexp.MustCompile(`[:,\[]-?\d{16}`)

// maySubstitutionChange is false for most objects. Even without an expression,
// the way through text rounds long integers, and fails on a text that begins with
// a tab.
func maySubstitutionChange(o *object.Object) bool {
	return o.Kind == "Secret" || o.Contains("$") || o.Contains(`"\t`) || o.Contains(`\n\t`) ||
		longNumber.Match(o.JSON())
}

func (r *kustomizationRun) substitute(
	s *postbuild.Substitution, fields map[string]any, remarks *[]Remark,
) map[string]any {
	problems := s.Skipped(fields, r.substitutes)
	if r.substitutes && !postbuild.OptedOut(fields) {
		var more []postbuild.Problem
		fields, more = s.Apply(fields)
		problems = append(problems, more...)
	}
	for _, problem := range problems {
		*remarks = append(*remarks, Remark{Kind: Substituted, Path: problem.Path, Problem: problem})
	}
	return fields
}
