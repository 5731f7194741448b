package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const header = `# Settings for Preflux. Flags and PREFLUX_* variables override them.
# Paths are relative to the top of the repository.
version: %d
`

const clustersComment = `
# external lists the ConfigMaps, Secrets, Namespaces and sources that exist in
# the cluster but not in Git. If an entry has no keys, Preflux assumes that the
# object has any key that you use. apiVersions lists APIs that the cluster
# serves, although Kubernetes and the newest Flux do not by default.
`

const examples = `
# Settings for every cluster. You can also set them in one entry of clusters.
# kubeVersion: "1.34"
# fluxVersion: "2.10"
# apiVersions: [monitoring.coreos.com/v1]
# featureGates: {StrictPostBuildSubstitutions: false}
# supply: [ci/cluster-settings.yaml]
# external:
#   - {kind: Secret, namespace: flux-system, name: cluster-secrets, keys: [DOMAIN]}

# Read a source from a directory of this repository instead of fetching it.
# sources:
#   GitRepository/flux-system/shared: vendor/shared

# Fetch from a mirror, by replacing the start of a URL.
# mirrors:
#   oci://ghcr.io: oci://registry.example.com/ghcr

# Make a rule an error or a warning, or turn it off.
# rules:
#   prune: error

# Silence a rule, everywhere or for some files, Kustomizations or HelmReleases.
# ignore:
#   - rule: values-unused
#     paths: [apps/legacy]
#     units: [HelmRelease/legacy/*]
#     reason: The chart reads these through tpl.

# Defaults for flags.
# path: clusters
# failOn: warning
# closedWorld: true
# substitution: flux
# skipKinds: [CustomResourceDefinition]
# stripAttrs: [example.com/build]
# stripFields: [spec.replicas]
`

// Template returns the commented file that "preflux init" writes. Of a cluster
// it states the name, path, source and external objects.
func Template(clusters []Cluster) []byte {
	text := fmt.Sprintf(header, Version)
	if len(clusters) > 0 {
		text += clustersComment + strings.Join(clusterList(clusters).entry("clusters"), "\n") + "\n"
	}
	return []byte(text + examples)
}

// A list is YAML for some items, in both of the styles that a file may use.
type list struct {
	block []string // lines, not indented
	flow  []string // items
}

// entry returns the lines of a key that has the list as its value.
func (l list) entry(key string) []string {
	return append([]string{key + ":"}, indent(l.block, 2)...)
}

func (l list) flowEntry(key string) string { return key + ": [" + strings.Join(l.flow, ", ") + "]" }

func indent(lines []string, columns int) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = strings.Repeat(" ", columns) + line
	}
	return indented
}

func clusterList(clusters []Cluster) (l list) {
	for _, cluster := range clusters {
		if cluster.Name == cluster.Path {
			cluster.Name = ""
		}
		block := pairs("path", cluster.Path, "name", cluster.Name, "sourceRoot", cluster.SourceRoot, "source",
			cluster.Source)
		flow := strings.Join(block, ", ")
		if len(cluster.APIVersions) > 0 {
			apis := textList(cluster.APIVersions)
			block = append(block, apis.entry("apiVersions")...)
			flow = flow + ", " + apis.flowEntry("apiVersions")
		}
		if len(cluster.External) > 0 {
			external := externalList(cluster.External)
			block = append(block, external.entry("external")...)
			flow = flow + ", " + external.flowEntry("external")
		}
		for i, line := range indent(block, 2) {
			if i == 0 {
				line = "-" + line[1:]
			}
			l.block = append(l.block, line)
		}
		l.flow = append(l.flow, "{"+flow+"}")
	}
	return l
}

func textList(texts []string) (l list) {
	for _, text := range texts {
		l.block = append(l.block, "- "+scalar(text))
		l.flow = append(l.flow, scalar(text))
	}
	return l
}

func externalList(externals []External) (l list) {
	for _, external := range externals {
		fields := pairs("kind", external.Kind, "namespace", external.Namespace, "name", external.Name)
		if external.Keys != nil {
			fields = append(fields, textList(external.Keys).flowEntry("keys"))
		}
		item := "{" + strings.Join(fields, ", ") + "}"
		l.block = append(l.block, "- "+item)
		l.flow = append(l.flow, item)
	}
	return l
}

// pairs returns "key: value" for each of the values that is not empty.
func pairs(keysAndValues ...string) (written []string) {
	for i := 0; i < len(keysAndValues); i += 2 {
		if value := keysAndValues[i+1]; value != "" {
			written = append(written, keysAndValues[i]+": "+scalar(value))
		}
	}
	return written
}

// scalar returns text as a YAML string on one line. Go's escapes are a subset of YAML's.
func scalar(text string) string {
	if plain.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

var (
	plain   = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	keyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)
