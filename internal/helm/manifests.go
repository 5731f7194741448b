package helm

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/secrecy"
	"github.com/preflux/preflux/object"
)

// strategy returns how the release's hooks are post-rendered.
func (r *render) strategy() helmv2.PostRenderStrategy {
	switch strategy := r.request.Release.GetPostRenderStrategy(); {
	case strategy != "":
		return strategy
	case r.request.Helm3Defaults:
		return helmv2.PostRenderStrategyNoHooks
	}
	return helmv2.PostRenderStrategyCombined
}

// readOutputs returns the objects that the templates printed.
func (r *render) readOutputs(outputs []output) (documents []*document, err error) {
	mayDefer := !patchesMayTouchCRDs(r.request.Release)
	for _, out := range outputs {
		for line, text := range splitOutput(out.printed) {
			if err := r.guard.Check(); err != nil {
				return nil, err
			}
			trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
			read, err := r.readDocument(document{owner: out.owner, file: out.file}, trimmed,
				mayDefer && out.owner.dir == "")
			if err != nil {
				return nil, r.manifestError(out, line+strings.Count(text[:len(text)-len(trimmed)], "\n"), trimmed, err)
			}
			documents = append(documents, read...)
		}
	}
	return documents, nil
}

// readDocument returns the objects in one document, each a copy of from.
func (r *render) readDocument(from document, text string, mayDefer bool) ([]*document, error) {
	noHooks := r.strategy() == helmv2.PostRenderStrategyNoHooks
	if noHooks && strings.Contains(text, hookAnnotation) {
		fields, err := decodeObject(text)
		if err != nil {
			return nil, err
		}
		from.fields, from.raw = fields, true
		if from.isHook() {
			return []*document{&from}, nil
		}
		from.raw = false
	}
	if mayDefer {
		if rest, schemas := object.CutSchemas(text, true); schemas != nil {
			if read, err := r.parseDocument(from, rest); err == nil && len(read) == 1 && schemas.Fit(read[0].fields) {
				read[0].schemas = schemas
				return read, nil
			}
		}
	}
	return r.parseDocument(from, text)
}

func (r *render) parseDocument(from document, text string) (documents []*document, err error) {
	keepNodes := hasPostRenderers(r.request.Release)
	if !keepNodes {
		if fields, ok := readPlain(text); ok {
			from.fields = fields
			return []*document{&from}, nil
		}
	}
	if node, fields, ok := readOrdinary(text); ok {
		if fields == nil {
			return nil, nil
		}
		from.fields = fields
		if keepNodes {
			from.node = kyaml.NewRNode(node)
		}
		return []*document{&from}, nil
	}
	nodes, unprinted, err := readUnusual(text, r.limits)
	if err != nil {
		return nil, err
	}
	for i, node := range nodes {
		d := from
		if keepNodes && len(nodes) == len(unprinted) && node.GetKind() == unprinted[i].GetKind() {
			// Patching prints it, and each printing adds a line to some folded scalars.
			d.node = unprinted[i]
		} else if keepNodes {
			d.node, node = node, node.Copy()
		}
		// A patch may yet fix the object.
		if d.fields, err = fieldsOf(node); err != nil && !keepNodes {
			return nil, err
		}
		documents = append(documents, &d)
	}
	return documents, nil
}

// manifestError words a failure to read a document, which begins after the given
// number of lines of a template's output.
func (r *render) manifestError(out output, before int, text string, err error) error {
	if _, isLimit := errors.AsType[*limit.Error](err); isLimit {
		return fmt.Errorf("%s: %w", out.name, err)
	}
	// Some of kustomize's messages go on to print the whole object.
	message, _, _ := strings.Cut(oneLine(err.Error()), " in object ")
	line := yamlLine(err)
	if strings.Contains(message, "already defined") {
		// Those lines are of a reprinted document. Those of the output are more use.
		if direct := kyaml.Unmarshal([]byte(text), new(any)); direct != nil {
			message, line = oneLine(direct.Error()), yamlLine(direct)
		}
		message, _, _ = strings.Cut(message, " at line ")
	}
	if line > 0 {
		_, message, _ = strings.Cut(message, fmt.Sprintf("line %d: ", line))
		message = fmt.Sprintf("line %d of its output: %s", before+line, message)
		line = sourceLine(out.text, out.printed, before+line)
	}
	failure := out.owner.errorIn(Manifest, out.file, line, "%s: %s", out.owner.name(out.file), message)
	failure.Secrets = secrecy.WrittenIn(text, false)
	return failure
}

// sourceLine returns the line of a template that printed a line of its output,
// if that is beyond doubt, and otherwise 0. It is if no line up to it does more
// than fill in a value.
func sourceLine(template, printed string, line int) int {
	source := strings.SplitN(template, "\n", line+1)
	output := strings.SplitN(printed, "\n", line+1)
	if len(source) < line || len(output) < line {
		return 0
	}
	for i := range line {
		if !rendersAs(source[i], output[i]) {
			return 0
		}
	}
	return line
}

// readCRDs reads the crds/ of a chart and its subcharts. Those files go straight
// to Kubernetes' reader, and Flux drops whatever else is in them.
func (r *render) readCRDs(chart *chartv2.Chart) error {
	index := map[string]int{}
	for _, file := range chart.CRDObjects() {
		from := document{owner: r.owners[file.File], file: file.Name}
		for line, text := range splitDocuments(asString(file.File.Data)) {
			if err := r.guard.Check(); err != nil {
				return err
			}
			read, err := readCRD(from, text)
			if err != nil {
				if tooMuch := r.limits.CheckYAML(from.owner.name(from.file), []byte(text)); tooMuch != nil {
					return tooMuch
				}
				failure := from.errorf("%s", oneLine(err.Error()))
				if within := yamlLine(err); within > 0 {
					failure.Line = line + within
				}
				return failure
			}
			for _, d := range read {
				// Create leaves a CRD that exists as it is.
				if i, exists := index[d.id().Name]; !exists {
					index[d.id().Name] = len(r.crds)
					r.crds = append(r.crds, d)
				} else if r.action.replacesCRDs {
					r.crds[i] = d
				}
			}
		}
	}
	for _, d := range r.crds {
		if err := d.checkMetadata(); err != nil {
			return err
		}
		d.stamp("labels", r.originLabels(), true)
		delete(object.Map(d.fields, "metadata"), "namespace")
		if err := r.emit(&r.result.CRDs, d); err != nil {
			return err
		}
	}
	return nil
}

func readCRD(from document, text string) (crds []*document, err error) {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if from.owner.dir == "" {
		if rest, schemas := object.CutSchemas(text, false); schemas != nil {
			if fields, err := decodeObject(rest); err == nil && schemas.Fit(fields) {
				from.fields, from.schemas = fields, schemas
				return []*document{&from}, nil
			}
		}
	}
	fields, err := decodeObject(text)
	if err != nil || fields == nil {
		return nil, err
	}
	items, isList := fields["items"].([]any)
	if !isList {
		items = []any{fields}
	}
	for _, item := range items {
		d := from
		d.fields, _ = item.(map[string]any)
		if d.id().Kind == "" {
			return nil, errors.New("an object has no kind")
		}
		if d.isCRD() {
			crds = append(crds, &d)
		}
	}
	return crds, nil
}

// rendersAs reports whether a line of a template evidently gives a line of the output.
func rendersAs(source, output string) bool {
	fixed, _, hasAction := strings.Cut(source, "{{")
	if !hasAction {
		return source == output
	}
	return strings.TrimSpace(fixed) != "" && strings.HasPrefix(output, fixed)
}
