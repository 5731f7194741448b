package report

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/preflux/preflux/result"
)

// fields are a JSON object.
type fields = map[string]any

// sarif returns a SARIF 2.1.0 log.
func sarif(report *result.Report, problems []*problem) fields {
	var rules, results []fields
	for _, rule := range report.Rules {
		rules = append(rules, fields{
			"id":                   rule.Name,
			"shortDescription":     fields{"text": rule.Summary},
			"help":                 fields{"text": rule.Doc, "markdown": rule.Doc},
			"defaultConfiguration": fields{"level": rule.Severity},
		})
	}
	// In a message, {0} is a placeholder and [text](target) a link.
	placeholder := regexp.MustCompile(`\{\d+\}`)
	message := func(text string) fields {
		if strings.Contains(text, "](") {
			text = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)
		}
		return fields{"text": placeholder.ReplaceAllString(text, "{$0}")}
	}

	for _, one := range problems {
		at := one.Pos
		if at.File == "" {
			// GitHub refuses a log in which a result has no file.
			at = result.Pos{File: "."}
			if i := slices.IndexFunc(report.Clusters, func(c result.Cluster) bool {
				return c.Name == one.Cluster && c.Path != ""
			}); i >= 0 {
				at.File = report.Clusters[i].Path
			}
		}
		location := sarifLocation(at)
		if one.Unit != "" {
			location["logicalLocations"] = []fields{{"fullyQualifiedName": one.Unit, "kind": "resource"}}
		}
		entry := fields{
			"ruleId": one.Rule, "level": one.Severity, "message": message(one.prose()), "locations": []fields{location},
		}
		if i := slices.IndexFunc(report.Rules, func(rule result.Rule) bool { return rule.Name == one.Rule }); i >= 0 {
			entry["ruleIndex"] = i
		}
		var related []fields
		for i, note := range one.Notes {
			if note.File != "" {
				location := sarifLocation(note.Pos)
				location["id"], location["message"] = i+1, message(visible(note.Message))
				related = append(related, location)
			}
		}
		if related != nil {
			entry["relatedLocations"] = related
		}
		results = append(results, entry)
	}
	return fields{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []fields{{
			"tool":        fields{"driver": fields{"name": "preflux", "rules": rules}},
			"invocations": []fields{{"executionSuccessful": !report.Incomplete}},
			"columnKind":  "unicodeCodePoints",
			"results":     results,
		}},
	}
}

func sarifLocation(at result.Pos) fields {
	physical := fields{"artifactLocation": fields{"uri": (&url.URL{Path: at.File}).String(), "uriBaseId": "%SRCROOT%"}}
	if at.Line > 0 {
		region := fields{"startLine": at.Line}
		if at.Column > 0 {
			region["startColumn"] = at.Column
		}
		physical["region"] = region
	}
	return fields{"physicalLocation": physical}
}
