package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"

	"github.com/preflux/preflux/result"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitOutcome `xml:"failure"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// junit writes a suite for each cluster, and a case for each unit. Findings that
// belong to no listed unit get cases of their own.
func junit(w io.Writer, report *result.Report) error {
	type key struct{ cluster, unit string }
	findings := map[key][]result.Finding{}
	for _, f := range report.Findings {
		findings[key{f.Cluster, f.Unit}] = append(findings[key{f.Cluster, f.Unit}], f)
		// Each unit's case tells of its own places.
		for _, other := range f.Others {
			if at := (key{other.Cluster, other.Unit}); at != (key{f.Cluster, f.Unit}) {
				findings[at] = append(findings[at], result.Finding{
					Rule: f.Rule, Severity: f.Severity, Pos: other.Pos, Message: other.Message, Unchecked: f.Unchecked,
				})
			}
		}
	}
	all := junitSuites{Name: "preflux"}
	add := func(at key, unit result.Unit) {
		name := visible(cmp.Or(at.cluster, "repository"))
		i := slices.IndexFunc(all.Suites, func(s junitSuite) bool { return s.Name == name })
		if i < 0 {
			i = len(all.Suites)
			all.Suites = append(all.Suites, junitSuite{Name: name})
		}
		suite, one := &all.Suites[i], junitCaseOf(unit, findings[at])
		one.Name, one.Class = visible(cmp.Or(at.unit, "repository")), name
		suite.Cases = append(suite.Cases, one)
		suite.Tests = suite.Tests + 1
		all.Tests = all.Tests + 1
		if one.Failure != nil {
			suite.Failures, all.Failures = suite.Failures+1, all.Failures+1
		} else if one.Skipped != nil {
			suite.Skipped++
		}
		delete(findings, at)
	}
	for _, cluster := range report.Clusters {
		for _, unit := range listed(cluster) {
			add(key{cluster.Name, unit.ID()}, unit)
		}
	}
	for _, f := range report.Findings {
		if at := (key{f.Cluster, f.Unit}); findings[at] != nil {
			add(at, result.Unit{})
		}
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}

func junitCaseOf(unit result.Unit, findings []result.Finding) junitCase {
	text := printed(func(p *printer) { p.problems(problemsOf(findings, false)) })
	switch first := slices.IndexFunc(findings, func(f result.Finding) bool { return f.Severity == result.Error }); {
	case first >= 0:
		return junitCase{
			Failure: &junitOutcome{
				Message: visible(findings[first].Message), Type: visible(findings[first].Rule), Text: text,
			},
		}
	case unit.Status == result.Failed:
		return junitCase{Failure: &junitOutcome{Message: "failed", Text: text}}
	case unit.Status == result.Blocked && unit.BlockedBy != "":
		return junitCase{Skipped: &junitOutcome{Message: "blocked by " + visible(unit.BlockedBy)}, Output: text}
	case unit.Status == result.Blocked || unit.Status == result.Suspended || unit.Status == result.Unchecked:
		return junitCase{Skipped: &junitOutcome{Message: string(unit.Status)}, Output: text}
	}
	return junitCase{Output: text}
}
