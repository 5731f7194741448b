package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/preflux/preflux/result"
)

// Get lists a report's units ("all", "ks" or "hr"), "images", "sources", "clusters",
// "vars", "objects" or "values", or draws its "graph". Skipped units are left out.
func Get(w io.Writer, what, format string, report *result.Report, style Style) error {
	command := "get"
	if what == "graph" {
		command = "get graph"
	}
	format, err := resolve(command, format)
	if err != nil {
		return err
	}
	var list listing
	switch what {
	case "graph":
		return printTo(w, style, func(p *printer) { p.graph(format, report) })
	case "all":
		list = listUnits(report, "")
	case "ks":
		list = listUnits(report, "Kustomization")
	case "hr":
		list = listUnits(report, "HelmRelease")
	case "images":
		list = listImages(report)
	case "sources":
		list = listSources(report)
	case "clusters":
		list = listClusters(report)
	case "vars":
		list = listVariables(report)
	case "objects":
		list = listObjects(report)
	case "values":
		if format == "text" {
			return printValues(w, report, style)
		}
		list = listValues(report)
	default:
		return fmt.Errorf("cannot list %q", what)
	}
	return list.write(w, format, style)
}

// A listing is one list in each of its forms.
type listing struct {
	items   []any
	names   []string
	heading []string // without one, the text is the names
	rows    [][]span
}

// add appends an item. A cell is a span or a string.
func (l *listing) add(item any, name string, cells ...any) {
	row := make([]span, len(cells))
	for i, cell := range cells {
		row[i], _ = cell.(span)
		if row[i].text == "" {
			row[i].text, _ = cell.(string)
		}
	}
	l.items = append(l.items, item)
	l.names = append(l.names, name)
	l.rows = append(l.rows, row)
}

func (l *listing) write(w io.Writer, format string, style Style) error {
	if format == "json" || format == "yaml" {
		return writeData(w, format, l.items)
	}
	return printTo(w, style, func(p *printer) {
		if format == "text" && l.heading != nil {
			p.table(l.heading, l.rows)
			return
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(l.names))) {
			p.text(name)
		}
	})
}

func listed(cluster result.Cluster) []result.Unit {
	return slices.DeleteFunc(slices.Clone(cluster.Units), func(u result.Unit) bool {
		return u.Status == result.Skipped
	})
}

// clusterCell is empty, which drops the column, if there is only one cluster.
func clusterCell(report *result.Report, cluster result.Cluster) string {
	if len(report.Clusters) == 1 {
		return ""
	}
	return cluster.Name
}

func listUnits(report *result.Report, kind string) listing {
	type item struct {
		Cluster string `json:"cluster"`
		result.Unit
	}
	list := listing{
		heading: strings.Fields("CLUSTER KIND NAMESPACE NAME STATUS OBJECTS SOURCE PATH CHART VERSION TARGET"),
	}
	for _, cluster := range report.Clusters {
		units := listed(cluster)
		slices.SortStableFunc(units, func(a, b result.Unit) int { return strings.Compare(a.ID(), b.ID()) })
		for _, u := range units {
			name, kindCell := u.ID(), u.Kind
			if kind != "" {
				name, kindCell = u.Namespace+"/"+u.Name, ""
			}
			if kind == "" || u.Kind == kind {
				list.add(item{cluster.Name, u}, name, clusterCell(report, cluster), kindCell, u.Namespace, u.Name,
					span{statusColor(u.Status), string(u.Status)}, strconv.Itoa(u.Objects), u.Source, u.Path, u.Chart,
					u.Version, u.Target)
			}
		}
	}
	return list
}

func listImages(report *result.Report) listing {
	var images []string
	for _, cluster := range report.Clusters {
		for _, unit := range listed(cluster) {
			images = append(images, unit.Images...)
		}
	}
	return listNames(images)
}

// listNames lists each name once, in order.
func listNames(names []string) (list listing) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		list.add(name, name)
	}
	return list
}

func listSources(report *result.Report) listing {
	type item struct {
		Cluster string `json:"cluster"`
		result.Source
	}
	list := listing{heading: strings.Fields("CLUSTER KIND NAMESPACE NAME UNITS LOCAL URL REF")}
	for _, cluster := range report.Clusters {
		for _, s := range cluster.Sources {
			local := ""
			if s.Local {
				local = "yes"
			}
			list.add(item{cluster.Name, s}, s.Kind+"/"+s.Namespace+"/"+s.Name,
				clusterCell(report, cluster), s.Kind, s.Namespace, s.Name, strconv.Itoa(len(s.UsedBy)), local, s.URL,
				s.Ref)
		}
	}
	return list
}

func listClusters(report *result.Report) listing {
	list := listing{heading: strings.Fields("NAME PATH ROOT SOURCE SOURCE-ROOT FLUX KUBERNETES")}
	for _, c := range report.Clusters {
		c.Units, c.Sources = nil, nil
		list.add(c, c.Name, c.Name, c.Path, c.Root, c.Source, c.SourceRoot, c.FluxVersion, c.KubeVersion)
	}
	return list
}
