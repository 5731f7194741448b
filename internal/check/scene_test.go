package check_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/preflux/preflux/internal/check"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/internal/fixture"
	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/merge"
	"github.com/preflux/preflux/internal/source"
	"github.com/preflux/preflux/internal/testserver"
	"github.com/preflux/preflux/internal/trace"
	"github.com/preflux/preflux/internal/tree"
	"github.com/preflux/preflux/object"
)

// A scene is a repository, and what Preflux is run with.
type scene struct {
	t     *testing.T
	files fixture.Files
	// base is nil unless a merge is judged.
	base    fixture.Files
	flags   []func(*engine.Job)
	network *testserver.Network
	// leaves ends a finding that the hint is not meant to fix, and that has to remain.
	leaves string
}

// An action is something that a user does.
type action func(*scene)

// A guide is a repository that gets a hint, and each way to follow that hint. Unlike an advice, it can have
// flags, a base or servers.
type guide struct {
	files fixture.Files
	given action
	// hint is a part of the hint of a finding or an assumption.
	hint string
	ways []action
}

func guided(files fixture.Files, hint string, ways ...action) guide {
	return guide{files: files, given: together(), hint: hint, ways: ways}
}

func (g guide) with(given ...action) guide {
	g.given = together(given...)
	return g
}

// followEach checks that each repository gets its hint, and that each way leaves no finding, unless it names one.
func followEach(t *testing.T, guides map[string]guide) {
	t.Helper()
	for name, one := range guides {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			after := func(way action) (findings []string, isHinted bool) {
				s := &scene{t: t, files: maps.Clone(one.files)}
				together(one.given, way)(s)
				for _, verdict := range s.verdicts() {
					for i, line := range linesOf(verdict) {
						if s.leaves != "" && strings.HasSuffix(line, s.leaves) {
							s.leaves = ""
							continue
						}
						findings = append(findings, line+" hint: "+verdict.Findings[i].Hint)
						isHinted = isHinted || strings.Contains(verdict.Findings[i].Hint, one.hint)
					}
					isHinted = isHinted || slices.ContainsFunc(verdict.Assumptions, func(a check.Assumption) bool {
						return strings.Contains(a.Hint, one.hint)
					})
				}
				if s.leaves != "" {
					t.Errorf("no finding ends in %q", s.leaves)
				}
				return findings, isHinted
			}
			if findings, isHinted := after(together()); !isHinted {
				t.Errorf("no hint says %q in %q", one.hint, findings)
			}
			for i, way := range one.ways {
				if findings, isHinted := after(way); len(findings) > 0 || isHinted {
					t.Errorf("after way %d, the hint is given: %t, and the findings are %q", i+1, isHinted, findings)
				}
			}
		})
	}
}

func (s *scene) verdicts() []*check.Verdict {
	if s.base == nil {
		cluster := s.converge(s.files.Job())
		return []*check.Verdict{check.Run(cluster, trace.New(cluster), check.Options{})}
	}
	base, job := s.converge(s.base.Job()), s.files.Job()
	job.Running = func() *engine.Cluster { return base }
	return judgeMerge(base, s.converge(job))
}

func (s *scene) converge(job engine.Job) *engine.Cluster {
	for _, flag := range s.flags {
		flag(&job)
	}
	if s.network == nil {
		return fixture.Converge(s.t, job)
	}
	fetcher := source.New(source.Options{Limits: limit.Default(), Dial: s.network.Dial})
	run := engine.NewStore(nil, limit.Default()).Start(s.t.Context(), engine.Options{Fetcher: fetcher})
	s.t.Cleanup(func() {
		fetcher.Close()
		run.End()
	})
	cluster, err := run.Converge(job)
	if err != nil {
		s.t.Fatal(err)
	}
	return cluster
}

// judgeMerge returns the verdict on the head, and then those on what the merge does to each side.
func judgeMerge(base, head *engine.Cluster) []*check.Verdict {
	model, earlier := merge.New(base, head), check.Run(base, trace.New(base), check.Options{})
	verdict := check.Run(head, trace.New(head), check.Options{Base: base, Merge: model, Earlier: earlier})
	review := check.Options{Outcome: model.Play(verdict.Failures)}
	return []*check.Verdict{verdict, check.Run(head, trace.New(head), review), check.Run(base, trace.New(base), review)}
}

func together(actions ...action) action {
	return func(s *scene) {
		for _, act := range actions {
			act(s)
		}
	}
}

// replacing edits every file.
func replacing(old, with string) action {
	return func(s *scene) { s.files = replaced(s.files, old, with) }
}

// mergingFirst makes an edit that is merged before the change.
func mergingFirst(old, with string) action {
	return func(s *scene) { s.base, s.files = replaced(s.base, old, with), replaced(s.files, old, with) }
}

func replaced(files fixture.Files, old, with string) fixture.Files {
	edited := fixture.Files{}
	for name, text := range files {
		edited[name] = strings.ReplaceAll(text, old, with)
	}
	return edited
}

// adding appends to a file, which need not exist.
func adding(name, text string) action { return func(s *scene) { s.files[name] += text } }

func writing(name, text string) action { return func(s *scene) { s.files[name] = text } }

func deleting(name string) action { return func(s *scene) { delete(s.files, name) } }

func basedOn(base fixture.Files) action { return func(s *scene) { s.base = base } }

func serving(network *testserver.Network) action { return func(s *scene) { s.network = network } }

// passing stands for a flag, or an entry of .preflux.yaml.
func passing(flag func(*engine.Job)) action {
	return func(s *scene) { s.flags = append(s.flags, flag) }
}

func closedWorld(s *scene) { passing(func(job *engine.Job) { job.ClosedWorld = true })(s) }

func external(id object.ID) action {
	return passing(func(job *engine.Job) { job.External = append(job.External, engine.External{ID: id}) })
}

func apiVersions(apis ...string) action {
	return passing(func(job *engine.Job) { job.APIVersions = apis })
}

// supplying stands for --supply with one manifest.
func supplying(text string) action {
	return func(s *scene) {
		fields, err := object.DecodeYAML([]byte(text))
		if err != nil {
			s.t.Fatal(err)
		}
		o, err := object.New(object.Map(fields))
		if err != nil {
			s.t.Fatal(err)
		}
		passing(func(job *engine.Job) { job.Supplied = append(job.Supplied, o) })(s)
	}
}

// readingFrom stands for --source with a source in flux-system.
func readingFrom(kind, name string, files fixture.Files) action {
	return passing(func(job *engine.Job) {
		job.Sources = map[object.ID]tree.Tree{{Kind: kind, Namespace: "flux-system", Name: name}: files.Tree()}
	})
}

// inFlux returns a manifest in the namespace flux-system.
func inFlux(apiVersion, kind, name, body string) string {
	return strings.Replace(manifest(apiVersion, kind, name, body), "namespace: default", "namespace: flux-system", 1)
}

// unscoped returns a manifest without a namespace.
func unscoped(apiVersion, kind, name, body string) string {
	return strings.Replace(manifest(apiVersion, kind, name, body), ", namespace: default", "", 1)
}
