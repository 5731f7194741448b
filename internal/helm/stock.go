package helm

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/preflux/preflux/internal/guard"
)

// A stockExecutor has Helm's own engine run the templates. It replaces only lookup,
// and the functions whose results would differ from run to run.
type stockExecutor struct{ *render }

// enterFunc is called at the start of each file, since random values go by the file.
const enterFunc = "_enter"

func (s stockExecutor) execute(chart *chartv2.Chart, top common.Values) ([]output, error) {
	steady := newSteady(s.request.Release, s.request.Seed)
	funcs := template.FuncMap{
		"lookup": s.lookup,
		"keys":   guard.SortedKeys,
		"values": guard.SortedValues,
		enterFunc: func(file string) string {
			steady.enter(file)
			return ""
		},
	}
	for name := range sharedFuncs() {
		if replacement := steady.function(name); replacement != nil {
			funcs[name] = replacement
		}
	}
	files := s.replaceTemplates(chart, func(file *templateFile) (string, bool) {
		if file.isPartial() {
			return file.text, true
		}
		return fmt.Sprintf("{{%s %q}}%s", enterFunc, file.name, file.text), true
	})
	s.noteReads(files)
	if lazy, isLazy := top["Capabilities"].(*capabilities); isLazy {
		top["Capabilities"] = lazy.Copy()
	}

	//nolint:staticcheck // the context is only for lookup
	printed, err := engine.Engine{CustomTemplateFuncs: funcs}.Render(chart, top)
	if err != nil {
		return nil, s.describe(err, files)
	}
	s.result.Random = steady.drawn
	var outputs []output
	for _, name := range slices.Sorted(maps.Keys(printed)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			outputs = append(outputs, output{files[name], printed[name]})
		}
	}
	return outputs, nil
}

// noteReads finds the values that the templates read. What tpl is given is not seen
// here, so a chart that calls it may read any.
func (s stockExecutor) noteReads(files map[string]*templateFile) {
	for _, file := range files {
		parsed, err := s.parse(file.source)
		if err != nil {
			s.reads.any = true
			return
		}
		s.reads.add(&parsed.reads)
		s.reads.any = s.reads.any || slices.Contains(parsed.funcs, "tpl")
	}
}

// describe gives an error of Helm's the last position that it names.
func (s stockExecutor) describe(err error, files map[string]*templateFile) error {
	failure := &Error{Stage: Template, Message: oneLine(err.Error())}
	running := ""
	for _, position := range regexp.MustCompile(`([^\s(:"]+):(\d+)`).FindAllStringSubmatch(err.Error(), -1) {
		if file := files[position[1]]; file != nil {
			running = cmp.Or(running, file.name)
			failure.File = file.owner.name(file.file)
			failure.InTree = file.owner.dir != ""
			failure.Line, _ = strconv.Atoi(position[2]) // One that overflows is no line.
		}
	}
	failure.Values = s.releaseValuesIn(err.Error(), running)
	return failure
}
