package helm

import (
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"strings"
	"testing"

	"github.com/preflux/preflux/object"
)

func TestSteadyFunctionsRepeatThemselves(t *testing.T) {
	for expression, form := range map[string]string{
		`randAlpha 8`: `[A-Za-z]{8}`, `randNumeric 8`: `\d{8}`, `randAlphaNum 8`: `\w{8}`, `randAscii 8`: `[ -~]{8}`,
		`randBytes 6 | b64dec | len`: `6`, `randInt 10 99`: `\d\d`, `uuidv4`: `[0-9a-f-]{14}4[0-9a-f-]{21}`,
		`shuffle "abcdef"`:               `[a-f]{6}`,
		`eq (randAlpha 8) (randAlpha 8)`: `false`, `htpasswd "me" "pw"`: `me:\$2a\$10\$.{53}`,
		`now | unixEpoch`: `\d{10}`, `ago now`: `0s`,
		`encryptAES "key" "text" | decryptAES "key"`: `text`, `(genCA "ca" 1).Cert`: `-----BEGIN CERTIFICATE.*`,
		`genPrivateKey "rsa"`: `-----BEGIN .*`,
	} {
		request := requestFor(configMap("a: {{ "+expression+" | quote }}").inTree(), "{}")
		first, second := must(renderOnce(t, request)), must(renderOnce(t, request))
		isClock := strings.Contains(expression, "now")
		got := object.String(first.Objects[0].Fields(), "data", "a")
		if first.Random == isClock || !first.Objects[0].SameAs(second.Objects[0]) ||
			!regexp.MustCompile("(?s)^"+form+"$").MatchString(got) {
			t.Errorf("%s: got %q (random: %t), then %s", expression, got, first.Random, second.Objects[0].JSON())
		}
	}
}

func TestSteadyCertificatesAreValid(t *testing.T) {
	data := dataOf(t, requestFor(configMap(
		`{{ $made := genCA "ca" 30 }}{{ $ca := buildCustomCert (b64enc $made.Cert) (b64enc $made.Key) }}`,
		`{{ $leaf := genSignedCert "web" (list "192.0.2.1") (list "web.test") 30 $ca }}`,
		`ca: {{ quote $ca.Cert }}`, `cert: {{ quote $leaf.Cert }}`, `key: {{ quote $leaf.Key }}`).inTree(), "{}"))
	pair, err := tls.X509KeyPair([]byte(object.String(data, "cert")), []byte(object.String(data, "key")))
	check(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(object.String(data, "ca")))
	for _, name := range []string{"web.test", "192.0.2.1"} {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: roots, CurrentTime: steadyNow()})
		check(t, err)
	}
}
