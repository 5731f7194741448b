package helm

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
)

// A certificate is what sprig's certificate functions return.
type certificate struct{ Cert, Key string }

// certificateFunction returns a steady version of one of sprig's key and
// certificate functions, or nil. Every new key is an Ed25519 key, whatever was
// asked for: those follow from a seed at once, where an RSA key takes up to seconds.
func (s *steady) certificateFunction(name string) any {
	switch name {
	case "genPrivateKey":
		return func(kind string) string {
			switch kind {
			case "", "rsa", "dsa", "ecdsa", "ed25519":
				return s.newKey()
			}
			return "Unknown type " + kind
		}
	case "buildCustomCert":
		return buildCustomCert
	case "genCA":
		return func(name string, days int) (certificate, error) {
			return s.issue(authority(name, days), s.newKey(), nil)
		}
	case "genCAWithKey":
		return func(name string, days int, key string) (certificate, error) {
			return s.issue(authority(name, days), key, nil)
		}
	case "genSelfSignedCert":
		return func(name string, ips, hosts []any, days int) (certificate, error) {
			return s.issue(leaf(name, ips, hosts, days), s.newKey(), nil)
		}
	case "genSelfSignedCertWithKey":
		return func(name string, ips, hosts []any, days int, key string) (certificate, error) {
			return s.issue(leaf(name, ips, hosts, days), key, nil)
		}
	case "genSignedCert":
		return func(name string, ips, hosts []any, days int, ca certificate) (certificate, error) {
			return s.issue(leaf(name, ips, hosts, days), s.newKey(), &ca)
		}
	case "genSignedCertWithKey":
		return func(name string, ips, hosts []any, days int, ca certificate, key string) (certificate, error) {
			return s.issue(leaf(name, ips, hosts, days), key, &ca)
		}
	}
	return nil
}

func (s *steady) newKey() string {
	der := must(x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(s.bytes("key", ed25519.SeedSize))))
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func leaf(name string, ips, hosts []any, days int) *x509.Certificate {
	c := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: steadyNow(), NotAfter: steadyNow().AddDate(0, 0, days),
		KeyUsage:              x509.KeyUsageKeyEncipherment | x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		BasicConstraintsValid: true,
	}
	for _, ip := range ips {
		text, _ := ip.(string)
		parsed := net.ParseIP(text)
		if parsed == nil {
			panic(fmt.Errorf("%q is not an IP address", text))
		}
		c.IPAddresses = append(c.IPAddresses, parsed)
	}
	for _, host := range hosts {
		text, isText := host.(string)
		if !isText {
			panic(errors.New("an alternate DNS name is not a string"))
		}
		c.DNSNames = append(c.DNSNames, text)
	}
	return c
}

func authority(name string, days int) *x509.Certificate {
	c := leaf(name, nil, nil, days)
	c.IsCA, c.KeyUsage = true, c.KeyUsage|x509.KeyUsageCertSign
	return c
}

// issue signs a certificate for a key, by ca or else by that key.
func (s *steady) issue(subject *x509.Certificate, keyPEM string, ca *certificate) (certificate, error) {
	key, err := parseKey(keyPEM)
	if err != nil {
		return certificate{}, err
	}
	issuer, signer := subject, key
	if ca != nil {
		if issuer, signer, err = ca.parse(); err != nil {
			return certificate{}, err
		}
	}
	subject.SerialNumber = new(big.Int).SetBytes(s.bytes("serial", 16))
	// Without a source of randomness, ECDSA signs as RFC 6979 has it.
	der, err := x509.CreateCertificate(nil, subject, issuer, key.Public(), signer)
	return certificate{Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), Key: keyPEM}, err
}

func buildCustomCert(encodedCert, encodedKey string) (certificate, error) {
	cert, certErr := base64.StdEncoding.DecodeString(encodedCert)
	key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
	if certErr != nil || keyErr != nil {
		return certificate{}, errors.New("the certificate and its key have to be in base64")
	}
	c := certificate{Cert: string(cert), Key: string(key)}
	_, _, err := c.parse()
	return c, err
}

func (c certificate) parse() (*x509.Certificate, crypto.Signer, error) {
	block, _ := pem.Decode([]byte(c.Cert))
	if block == nil {
		return nil, nil, errors.New("the certificate is not in PEM form")
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, nil, err
	}
	key, err := parseKey(c.Key)
	return parsed, key, err
}

func parseKey(text string) (_ crypto.Signer, err error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the private key is not in PEM form")
	}
	var key any
	switch block.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(block.Bytes)
	default:
		key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	if signer, canSign := key.(crypto.Signer); canSign && err == nil {
		return signer, nil
	}
	return nil, fmt.Errorf("the %s cannot be used to sign", block.Type)
}
