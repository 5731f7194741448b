package result_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/preflux/preflux/result"
)

func TestGroupFindings(t *testing.T) {
	const warning, failure = result.Warning, result.Error
	for name, one := range map[string]struct {
		findings []result.Finding
		want     []string // each is "MESSAGE CLUSTERS UNITS BLOCKS"
	}{
		"one error in several places": {[]result.Finding{
			{Severity: failure, Message: "a", Cluster: "east", Unit: "web", Blocks: []string{"x"}},
			{Severity: failure, Message: "b", Cluster: "east"},
			{Severity: failure, Message: "a", Cluster: "west", Unit: "web", Blocks: []string{"y", "x"}},
		}, []string{"a [east west] [web] [x y]", "b [east] [] []"}},
		"warnings with other hints": {[]result.Finding{
			{Severity: warning, Message: "a", Hint: "1", Cluster: "east", AlsoIn: []string{"west"}, Unit: "web"},
			{Severity: warning, Message: "a", Hint: "2", Cluster: "west", Unit: "db"},
		}, []string{"a [east west] [web db] []"}},
		"errors with other hints or notes": {[]result.Finding{
			{Severity: failure, Message: "a"},
			{Severity: failure, Message: "a", Hint: "1"},
			{Severity: failure, Message: "a", Notes: []result.Note{{Message: "1"}}},
		}, []string{"a [] [] []", "a [] [] []", "a [] [] []"}},
		"other lines": {[]result.Finding{
			{Severity: warning, Message: "a", Pos: result.Pos{Line: 1}},
			{Severity: warning, Message: "a", Pos: result.Pos{Line: 2}},
		}, []string{"a [] [] []", "a [] [] []"}},
	} {
		var got []string
		for _, group := range result.GroupFindings(one.findings) {
			got = append(got, fmt.Sprintf("%s %v %v %v", group.Message, group.Clusters, group.Units, group.Blocks))
		}
		if diff := cmp.Diff(one.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestANewFindingIsNotMergedIntoAnOldOne(t *testing.T) {
	at := func(line int, isNew bool) result.Finding {
		return result.Finding{Cause: "an API is gone", Pos: result.Pos{File: "a.yaml", Line: line}, New: &isNew}
	}
	merged := result.MergeCauses([]result.Finding{at(1, false), at(2, true), at(3, false)})
	if len(merged) != 2 || len(merged[0].Others) != 1 || merged[0].Others[0].Line != 3 || !*merged[1].New {
		t.Errorf("got %+v", merged)
	}
}
