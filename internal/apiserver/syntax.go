package apiserver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

// A syntax is a form of string. Kubernetes decides what fits it; the wording is ours.
type syntax struct {
	faults func(string) []string
	must   string
}

// faultUnless adapts a predicate to the signature of Kubernetes' checks.
func faultUnless(valid bool) []string {
	if valid {
		return nil
	}
	return []string{"invalid"}
}

const endsAlphanumeric = ", and begin and end with a letter or digit"

var (
	dnsSubdomain = syntax{
		validation.IsDNS1123Subdomain, "have at most 253 lower-case letters, digits, '-' and '.'" + endsAlphanumeric,
	}
	dnsLabel = syntax{
		validation.IsDNS1123Label, "have at most 63 lower-case letters, digits and '-'" + endsAlphanumeric,
	}
	dns1035Label = syntax{
		validation.IsDNS1035Label, "have at most 63 lower-case letters, digits and '-', begin with a letter and end " +
			"with a letter or digit",
	}
	wildcardHost = syntax{
		validation.IsWildcardDNS1123Subdomain, "be a host name in lower case, with '*' only as its whole first part",
	}
	pathSegment = syntax{content.IsPathSegmentName, "not be '.' or '..', nor have '/' or '%'"}
	labelValue  = syntax{content.IsLabelValue, "have at most 63 letters, digits, '-', '_' and '.'" + endsAlphanumeric}
	labelKey    = syntax{
		content.IsLabelKey, "have, after an optional prefix such as example.com/, at most 63 letters, digits, '-', " +
			"'_' and '.'" + endsAlphanumeric,
	}
	dataKey = syntax{
		validation.IsConfigMapKey, "have at most 253 letters, digits, '-', '_' and '.', and not begin with '..'",
	}
	portName = syntax{
		validation.IsValidPortName,
		"have at most 15 lower-case letters, digits and single inner '-', with at least one letter",
	}
	strictEnv = syntax{
		validation.IsEnvVarName, "have only letters, digits, '_', '-' and '.', and not begin with a digit",
	}
	relaxedEnv = syntax{validation.IsRelaxedEnvVarName, "have only printable ASCII characters other than '='"}
	headerName = syntax{validation.IsHTTPHeaderName, "have only letters, digits and '-'"}
	percentage = syntax{validation.IsValidPercent, "be a number without quotes, or a percentage such as 25%"}

	annotationKey = syntax{func(key string) []string { return content.IsLabelKey(strings.ToLower(key)) }, labelKey.must}
	driverName    = syntax{func(name string) []string {
		return validation.IsDNS1123Subdomain(strings.ToLower(name))
	}, "be a name such as csi.example.com"}
	sysctlName = syntax{func(name string) []string {
		return validation.IsDNS1123Subdomain(strings.NewReplacer("_", "-", "/", ".").Replace(name))
	}, "be a name such as net.ipv4.ip_forward"}
	ipAddress = syntax{func(ip string) []string {
		return faultUnless(netutils.ParseIPSloppy(ip) != nil)
	}, "be an IP address"}
	ipRange = syntax{func(cidr string) []string {
		_, _, err := netutils.ParseCIDRSloppy(cidr)
		return faultUnless(err == nil)
	}, "be a range of addresses such as 10.0.0.0/8"}
	noBacksteps = syntax{func(path string) []string {
		return faultUnless(!slices.Contains(strings.Split(path, "/"), ".."))
	}, "not have '..' in it"}
	relativePath = syntax{func(path string) []string {
		return faultUnless(!strings.HasPrefix(path, "/") && noBacksteps.faults(path) == nil)
	}, "be a relative path without '..'"}
	absolutePath = syntax{func(path string) []string {
		return faultUnless(strings.HasPrefix(path, "/"))
	}, "begin with '/'"}
)

// is refuses a string that is set and does not fit.
func (n *node) is(s syntax) *node {
	if n.text() != "" && len(s.faults(n.text())) > 0 {
		n.reject("must %s", s.must)
	}
	return n
}

// each is like is, for the items of a list.
func (n *node) each(s syntax) {
	for item := range n.children() {
		item.required().is(s)
	}
}

// keyIs refuses an entry of a map whose key does not fit.
func (n *node) keyIs(s syntax) {
	if !n.placeholders.In(n.step) && len(s.faults(n.step)) > 0 {
		n.insist("is not a valid key: it must %s", s.must)
	}
}

// port refuses what is neither the number nor the name of a port.
func (n *node) port() {
	n.between(1, 65535)
	if text := n.text(); text != "" && strings.Trim(text, "0123456789") == "" {
		problem := n.refuse("is a string of digits, but must be a number or the name of a port")
		problem.Hint, problem.WrongType = "write the value without quotes", true
		return
	}
	n.is(portName)
}

// optionalPort is like port, where zero means the default.
func (n *node) optionalPort() {
	if n.value != int64(0) {
		n.port()
	}
}
