package apiserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preflux/preflux/internal/near"
	"github.com/preflux/preflux/object"
)

// noField is how Kubernetes names the object as a whole.
const noField = "<nil>"

// renamedFields turns the names of Kubernetes' internal types into those of manifests.
var renamedFields = strings.NewReplacer(
	"emplate.labels", "emplate.metadata.labels",
	"emplate.annotations", "emplate.metadata.annotations",
	"securityContext.hostNetwork", "hostNetwork",
	"securityContext.hostPID", "hostPID",
	"securityContext.hostIPC", "hostIPC",
	"securityContext.shareProcessNamespace", "shareProcessNamespace",
	"spec.LoadBalancerSourceRanges", "spec.loadBalancerSourceRanges",
	"spec.resources[storage]", "spec.resources.requests[storage]",
	"spec.persistentvolumesource", "spec",
	"spec.validation.", "spec.versions[0].schema.",
	"spec.subresources", "spec.versions[0].subresources",
	"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns",
)

// blame returns the field that an error is about. Kubernetes often names only the map or
// list that it is in, or a field of its internal type, so the value is looked for too.
func (n *node) blame(err *field.Error) *node {
	at := n.locate(renamedFields.Replace(err.Field))
	if plain := n.get("stringData", at.step); at.value == nil && at.parent != nil && at.parent.step == "data" &&
		plain.value != nil {
		return plain
	}
	bad := badText(err)
	if bad == "" || at.isScalar() || err.Type == field.ErrorTypeRequired {
		return at
	}
	around := at
	for around.value == nil {
		around = around.parent
	}
	var found object.Path
	object.Leaves(around.value, func(below object.Path, leaf any) {
		if len(below) == 0 || fmt.Sprint(leaf) != bad && below[len(below)-1] != bad {
			return
		}
		// Of several, a duplicate is the last, and otherwise one of the right name is best.
		if found == nil || err.Type == field.ErrorTypeDuplicate ||
			below[len(below)-1] == at.step && found[len(found)-1] != at.step {
			found = slices.Clone(below)
		}
	})
	// A default has no field, however many others have its value.
	if found == nil || at.value == nil && len(found) > 2 {
		return at
	}
	return around.get(found...)
}

// locate returns the field that Kubernetes writes as spec.items[0].key.
func (n *node) locate(name string) *node {
	switch {
	case name == noField:
		return n
	case name == "[]": // the size of a ConfigMap
		return n.get("data")
	case strings.HasPrefix(name, "annotations."):
		name = "metadata." + name
	}
	at, _ := object.Locate(n.value, name)
	return n.get(at...)
}

// reportErrors puts a strategy's errors in words: one for each field, since the server
// often has several for one mistake.
func (n *node) reportErrors(errs field.ErrorList) {
	// A volume that is refused is then also missed by each of its mounts.
	if slices.ContainsFunc(errs, func(err *field.Error) bool { return strings.Contains(err.Field, "spec.volumes[") }) {
		errs = slices.DeleteFunc(slices.Clone(errs), func(err *field.Error) bool {
			return err.Type == field.ErrorTypeNotFound
		})
	}
	// The server fills in the status from the rest, so errors in it only repeat others.
	if rest := errs.Filter(func(err error) bool { return strings.HasPrefix(err.Error(), "status.") }); len(rest) > 0 {
		errs = rest
	}
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return slices.Compare(n.blame(a).path(), n.blame(b).path())
	})
	for _, err := range errs {
		at := n.blame(err)
		isTold := slices.ContainsFunc(n.problems, func(p Problem) bool {
			return !p.ServerSideOnly && len(p.Path) > 0 && at.path().HasPrefix(p.Path)
		})
		if !isTold {
			at.reportError(err)
		}
	}
}

var (
	// The server quotes the regular expression of each syntax, which helps nobody.
	regexInDetail = regexp.MustCompile(`,? +regex used for validation is '.*'`)
	demand        = regexp.MustCompile(`^(must|may|can|cannot|should|needs)\b`)
)

// plainerDetails replace what the server says about the commonest mistakes, by a part of it.
var plainerDetails = []struct{ part, detail string }{
	{"RFC 1123 subdomain must", "must have lower-case letters, digits, '-' and '.'" + alphanumericEnds},
	{"RFC 1123 label must", "must have lower-case letters, digits and '-'" + alphanumericEnds},
	{"DNS-1035 label must", "must have lower-case letters, digits and '-', begin with a letter and end with a " +
		"letter or digit"},
	{"valid label must be", "must have letters, digits, '-', '_' and '.'" + alphanumericEnds},
	{"name part must consist", "must have, after any prefix such as example.com/, letters, digits, '-', '_' and '.'" +
		alphanumericEnds},
	{"valid config key must", "must have letters, digits, '-', '_' and '.'"},
	{"valid percent string", "must be a number without quotes, or a percentage such as 25%"},
	{"standard finalizer name", "must have a prefix such as example.com/"},
	{"empty selector is invalid", "must select some labels"},
	{"`selector` does not match", "must have every label that the selector asks for"},
}

const alphanumericEnds = ", and begin and end with a letter or digit"

var plainerWords = strings.NewReplacer(
	"greater than or equal to", "at least", "less than or equal to", "at most", "`", "",
)

func (n *node) reportError(err *field.Error) {
	detail := strings.Join(strings.Fields(regexInDetail.ReplaceAllString(err.Detail, "")), " ")
	detail = strings.TrimSuffix(strings.TrimSuffix(detail, " ()"), ", inclusive")
	for _, plainer := range plainerDetails {
		if strings.Contains(detail, plainer.part) {
			detail = plainer.detail
		}
	}
	detail = plainerWords.Replace(detail)
	if n.isSecretData() && err.Type == field.ErrorTypeInvalid && badText(err) != n.step {
		detail = "must be a JSON object" // The parser's message quotes the data.
	}

	var problem *Problem
	switch {
	case err.Type == field.ErrorTypeNotSupported && err.Detail == `supported values: ""`:
		problem = n.reject("must not be set")
	case err.Type == field.ErrorTypeNotSupported && n.isScalar():
		n.unsupported(supportedValues(err))
		return
	case err.Type == field.ErrorTypeNotSupported:
		problem = n.refuse("must be %s", listed(supportedValues(err), "or"))
	case err.Type == field.ErrorTypeRequired && n.value == nil:
		problem = n.refuse("%s", strings.TrimSuffix("is required: "+detail, ": "))
	case err.Type == field.ErrorTypeRequired && detail == "":
		problem = n.refuse("must not be empty")
	case err.Type == field.ErrorTypeDuplicate:
		problem = n.reject("must be unique")
	case err.Type == field.ErrorTypeNotFound:
		problem = n.reject("nothing of that name is declared")
	case detail == "":
		problem = n.refuse("is refused: %s", strings.ToLower(err.Type.String()))
	case n.parent != nil && n.step == badText(err) && n.step != n.text():
		problem = n.insist("is not a valid key: %s", demand.ReplaceAllString(detail, "it $1"))
	case demand.MatchString(detail):
		problem = n.reject("%s", detail)
	case n.shown() != "":
		problem = n.refuse("is %s: %s", n.shown(), detail)
	default:
		problem = n.refuse("is refused: %s", detail)
	}
	// Kubernetes' parsers quote parts of a value.
	if detail != "" && !demand.MatchString(detail) {
		problem.Quoting = detail
	}
	n.advise(problem, err)
}

// advise adds a hint, where the mistake is a usual one.
func (n *node) advise(problem *Problem, err *field.Error) {
	isDigits := n.text() != "" && strings.Trim(n.text(), "0123456789") == ""
	switch {
	case isDigits && strings.Contains(err.Detail, "at least one letter"),
		isDigits && strings.Contains(err.Detail, "percent"):
		problem.Hint, problem.WrongType = "write the value without quotes", true
	case err.Type == field.ErrorTypeNotFound:
		var names []string
		object.Leaves(n.root().value, func(at object.Path, leaf any) {
			if at[len(at)-1] == "name" &&
				(slices.Contains(at, "volumes") || slices.Contains(at, "volumeClaimTemplates")) {
				names = append(names, object.String(leaf))
			}
		})
		meant := near.Typo(n.text(), names)
		if meant != "" {
			problem.Hint = "did you mean " + meant + "?"
		} else {
			problem.Hint = "declare it in the Pod's spec, or remove this item"
		}
		if n.step == "name" && slices.Contains(n.path(), "volumeMounts") && len(names) > 0 && meant == "" {
			problem.Hint = "add it to the Pod's volumes, or use one that it has: " + near.List(names)
		}
	case strings.Contains(err.Detail, " limit of "):
		problem.Hint = "lower the request or raise the limit"
	case strings.Contains(err.Detail, "TZ"):
		problem.Hint = "remove TZ from the schedule, and set spec.timeZone"
	case err.Type == field.ErrorTypeTooLong && n.step == "data":
		problem.Hint = "split it into several objects"
	case strings.Contains(err.Detail, "0777"):
		problem.Hint = "write an octal mode with a leading zero, as in 0644"
	case strings.Contains(err.Detail, "`selector` does not match"):
		problem.Hint = "add the labels to the pod template; the selector of a running workload cannot change"
	case strings.Contains(err.Detail, "more than 1 ") || strings.Contains(err.Detail, " both ") ||
		strings.Contains(err.Detail, "is not empty"):
		problem.Hint = "keep only one of them; if a patch adds one, make it set the other to null"
	case n.step == "apiGroups" && err.Type == field.ErrorTypeRequired:
		problem.Hint = `list the API groups; for the core group, write apiGroups: [""]`
	case n.step == "schedule":
		problem.Hint = "write minute (0-59), hour (0-23), day (1-31), month (1-12) and weekday (0-6), or a name " +
			"such as @daily"
	}
}

func supportedValues(err *field.Error) []string {
	list := strings.TrimPrefix(err.Detail, "supported values: ")
	return strings.Split(strings.ReplaceAll(list, `"`, ""), ", ")
}
