package report

import (
	"bytes"
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/preflux/preflux/object"
	"github.com/preflux/preflux/result"
)

// An owner is the unit that an item of a list belongs to.
type owner struct {
	Cluster string `json:"cluster"`
	Unit    string `json:"unit"`
}

func listVariables(report *result.Report) listing {
	type item struct {
		owner
		result.Variable
	}
	list := listing{heading: strings.Fields("CLUSTER KUSTOMIZATION VARIABLE VALUE USED FROM AT")}
	for _, cluster := range report.Clusters {
		for _, u := range listed(cluster) {
			for _, v := range u.Variables {
				used := "no"
				if v.Used {
					used = "yes"
				}
				list.add(item{owner{cluster.Name, u.ID()}, v}, v.Name, clusterCell(report, cluster),
					u.Namespace+"/"+u.Name, v.Name, valueCell(v), used, fromCell(v), v.Pos.String())
			}
		}
	}
	return list
}

func valueCell(v result.Variable) string {
	const longest = 60
	if v.From == "" && v.Value == "" {
		return "(not set)"
	}
	return clip(strconv.Quote(v.Value), longest)
}

func fromCell(v result.Variable) string {
	if len(v.Overrides) == 0 {
		return v.From
	}
	return v.From + ", over " + strings.Join(v.Overrides, ", ")
}

func listObjects(report *result.Report) listing {
	type item struct {
		owner
		result.Entry
	}
	list := listing{heading: strings.Fields("CLUSTER KIND NAMESPACE NAME UNIT")}
	for _, cluster := range report.Clusters {
		for _, u := range listed(cluster) {
			for _, o := range u.Inventory {
				name := object.ID{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}.String()
				list.add(item{owner{cluster.Name, u.ID()}, o}, name, clusterCell(report, cluster), o.Kind, o.Namespace,
					o.Name, u.ID())
			}
		}
	}
	return list
}

type releaseValues struct {
	owner
	Values map[string]any `json:"values"`
}

func listValues(report *result.Report) (list listing) {
	for _, cluster := range report.Clusters {
		for _, u := range listed(cluster) {
			if u.Kind == "HelmRelease" {
				list.add(releaseValues{owner{cluster.Name, u.ID()}, u.Values}, u.Namespace+"/"+u.Name)
			}
		}
	}
	return list
}

// printValues prints a YAML document for each release, so that one release's can be given to helm.
func printValues(w io.Writer, report *result.Report, style Style) error {
	var failure error
	err := printTo(w, style, func(p *printer) {
		for i, item := range listValues(report).items {
			release, _ := item.(releaseValues)
			if i > 0 {
				p.text("---")
			}
			p.line(span{faint, "# " + release.Unit + " in " + release.Cluster})
			var document bytes.Buffer
			failure = cmp.Or(failure, writeData(&document, "yaml", release.Values))
			for line := range strings.Lines(document.String()) {
				p.text(strings.TrimSuffix(line, "\n"))
			}
		}
	})
	return cmp.Or(failure, err)
}
