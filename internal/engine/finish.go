package engine

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preflux/preflux/internal/apiserver"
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
	// used has the placeholders that may have gone into the object at hand.
	var used object.Placeholders
	shared := build.placeholders.With(r.definition.Manifest.Placeholders...)
	substitution := r.substitution(build, reads, &used)
	seen := map[object.ID]bool{}
	for _, raw := range build.objects {
		var remarks []Remark
		decryptor := &sops.Decryptor{Keys: r.keys}
		fields := r.decrypt(decryptor, raw, &remarks)
		used = shared.With(decryptor.Issued...)
		if r.spec.PostBuild != nil && (r.spec.Decryption != nil || maySubstitutionChange(raw)) {
			substitution.Issued = nil
			fields = r.substitute(substitution, fields, &remarks)
			used = used.With(substitution.Issued...)
			rendering.Build.Issued = rendering.Build.Issued.With(substitution.Issued...)
		}
		current := &unstructured.Unstructured{Object: fields}
		id := raw.ID()
		switch {
		case ssautil.IsKustomization(current):
			continue
		case !ssautil.IsKubernetesObject(current):
			remarks = append(remarks, Remark{Kind: DroppedObject, Path: object.Path{"metadata", "name"}})
		default:
			r.prepare(current, &remarks)
			final, err := object.New(current.Object)
			if err != nil {
				return err
			}
			final = final.Holding(used)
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
			if ssautil.AnyInMetadata(current, leftAlone) {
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

func (r *kustomizationRun) substitution(
	build *built, reads *inquiry, used *object.Placeholders,
) *postbuild.Substitution {
	variables := r.result.Variables
	if variables == nil {
		return nil
	}
	substitution := &postbuild.Substitution{
		Open: variables.Open, Strict: r.flags.Strict, Limits: r.Limits,
		Lookup: func(name string) (string, bool) {
			reads.ask(aboutVariable, name)
			value, placeholders, set := variables.value(name)
			*used = used.With(placeholders...)
			return value, set
		},
	}
	if r.Typed {
		substitution.Typed = TypedBy(r.cluster.Server(), build.unquoted, func(apiVersion, kind string) *object.Object {
			reads.ask(aboutCRD, subject(apiVersion, kind))
			return append(slices.Clone(r.crd(apiVersion, kind)), nil)[0]
		})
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
