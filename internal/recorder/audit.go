package main

import (
	"bytes"
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// An id names an object that was sent.
type id struct{ group, kind, namespace, name string }

func compareIDs(a, b id) int {
	return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.kind, b.kind), cmp.Compare(a.namespace, b.namespace),
		cmp.Compare(a.name, b.name))
}

// inInventory returns the id as a Kustomization's inventory writes it.
func (i id) inInventory() string {
	return strings.Join([]string{i.namespace, strings.ReplaceAll(i.name, ":", "__"), i.group, i.kind}, "_")
}

// A request is a controller's apply or create.
type request struct {
	controller string
	id         id
	body       object
	dryRun     bool
	status     status
}

type status struct {
	Code            int
	Reason, Message string
}

// requestsIn reads an audit log, whose last line may still be unfinished.
func requestsIn(log []byte) (requests []request, err error) {
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			RequestURI     string
			User           struct{ Username string }
			ObjectRef      struct{ APIGroup, Resource, Subresource, Namespace string }
			RequestObject  any
			ResponseStatus status
		}
		if err := decode(line, &event); err != nil {
			return nil, fmt.Errorf("the audit log: %w", err)
		}
		body, _ := event.RequestObject.(object)
		kind, _ := body["kind"].(string)
		target := event.ObjectRef
		// Status updates, patches of finalizers, Helm's storage and access checks.
		if target.Subresource != "" || kind == "" || body["type"] == "helm.sh/release.v1" ||
			strings.HasSuffix(kind, "Review") {
			continue
		}
		if target.Resource == "namespaces" {
			target.Namespace = ""
		}
		_, query, _ := strings.Cut(event.RequestURI, "?")
		parameters, _ := url.ParseQuery(query)
		requests = append(requests, request{
			controller: event.User.Username, id: id{
				target.APIGroup, kind, target.Namespace, text(body, "metadata", "name"),
			},
			body: body, dryRun: parameters.Has("dryRun"), status: event.ResponseStatus,
		})
	}
	return requests, nil
}

// text returns the value at a path, or "". A body that is refused may have a
// value of any type anywhere.
func text(value any, path ...string) string {
	for _, key := range path {
		fields, _ := value.(object)
		value = fields[key]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
