package helm

import (
	"maps"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/preflux/preflux/object"
)

// An executor runs the templates of a chart and its subcharts. It returns the output
// of each file, sorted by name. It may modify the chart.
type executor interface {
	execute(chart *chartv2.Chart, top common.Values) ([]output, error)
}

func (r *render) executor() executor {
	if r.request.StockEngine {
		return stockExecutor{r}
	}
	return fastExecutor{r}
}

// A templateFile is a template of the chart or a subchart.
type templateFile struct {
	source
	owner *loaded
	file  string // within owner
}

// An output is what a template file printed.
type output struct {
	*templateFile
	printed string
}

func (f *templateFile) isPartial() bool { return strings.HasPrefix(path.Base(f.file), "_") }

// replaceTemplates returns the templates of a chart and its subcharts by the names that
// Helm gives them, and puts another text in the place of each.
func (r *render) replaceTemplates(
	chart *chartv2.Chart, replace func(*templateFile) (text string, keep bool),
) map[string]*templateFile {
	files := map[string]*templateFile{}
	for _, sub := range chart.Dependencies() {
		maps.Copy(files, r.replaceTemplates(sub, replace))
	}
	var replaced []*common.File
	prefix := chart.ChartFullPath()
	isLibrary := strings.EqualFold(chart.Metadata.Type, "library")
	for _, original := range chart.Templates {
		name := path.Join(prefix, original.Name)
		file := &templateFile{source{name, asString(original.Data)}, r.owners[original], original.Name}
		if isLibrary && !file.isPartial() {
			continue
		}
		files[name] = file
		if text, keep := replace(file); keep {
			replaced = append(replaced, &common.File{Name: original.Name, Data: []byte(text)})
		}
	}
	chart.Templates = replaced
	return files
}

// releaseValuesIn returns the values that a part of a template names, as the release has to write them.
// running is Helm's name for a file of the chart that it ran for, in which a subchart goes by its alias.
func (r *render) releaseValuesIn(text, running string) []object.Path {
	var scope object.Path
	for steps := strings.Split(running, "/")[1:]; len(steps) > 2 && steps[0] == "charts"; steps = steps[2:] {
		scope = append(scope, steps[1])
	}
	paths := valuesIn(text)
	for i, at := range paths {
		_, isSetInSubchart := object.Get(r.request.Values, scope.Child(at...)...)
		if at[0] != common.GlobalKey || isSetInSubchart {
			paths[i] = scope.Child(at...)
		}
	}
	return paths
}
