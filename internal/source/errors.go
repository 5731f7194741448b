package source

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/preflux/preflux/internal/limit"
	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/internal/source/web"
	"github.com/preflux/preflux/object"
)

// Causes that an [Error] may wrap.
var (
	ErrOffline        = errors.New("not in the cache")
	ErrHostNotAllowed = errors.New("this run may not contact that host")
)

// An Error says why a source has no artifact. Callers that ask for the same
// thing get the same value, and must not change it.
type Error struct {
	Err error

	// Unreachable means that Preflux could not do its job: no answer, a
	// server's fault, a miss while offline, or a refusal that the cluster's
	// credentials might not meet. Otherwise Flux would fail too.
	Unreachable bool

	// Field is the field at fault, if one is. For [Fetcher.Chart], spec.chart
	// and spec.version are the HelmChart's, and any other the HelmRepository's.
	Field object.Path

	Hint string
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// spec returns the path of a field below spec, given as in "ref.tag".
func spec(field string) object.Path { return strings.Split("spec."+field, ".") }

// mistake returns an error for which a field of the spec is to blame.
func mistake(field, format string, args ...any) *Error {
	return &Error{Err: fmt.Errorf(format, args...), Field: spec(field)}
}

func (e *Error) withHint(hint string) *Error {
	e.Hint = hint
	return e
}

// asError makes an [*Error] of a fault in what was downloaded.
func asError(err error) error {
	if _, is := errors.AsType[*Error](err); is || err == nil {
		return err
	}
	return &Error{Err: err}
}

const supplyHint = "give the source's Secret with --supply, log in to the host on this machine, or read the source " +
	"from a directory with --source"

// explain says whose fault it is that a request failed.
func (a *access) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); explained || err == nil {
		return err
	}
	switch status := web.Status(err); {
	case denied(err) && a.known:
		return &Error{
			Err: err, Field: spec("secretRef"), Hint: "the server does not accept the credentials in this Secret",
		}
	case errors.Is(err, gitremote.ErrHostKey) && a.known:
		return &Error{
			Err: err, Field: spec("secretRef"),
			Hint: "if that key is the server's, add it to known_hosts in this Secret",
		}
	case errors.Is(err, gitremote.ErrHostKey):
		return &Error{
			Err: err, Unreachable: true, Field: a.field,
			Hint: "if that key is the server's, add it to ~/.ssh/known_hosts, or give the source's Secret " +
				"with --supply",
		}
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return &Error{
			Err: err, Unreachable: true, Field: a.field, Hint: "if the server has a private authority, give the " +
				"Secret that holds it with --supply, or have this machine trust it",
		}
	case denied(err):
		return &Error{Err: err, Unreachable: true, Field: a.field, Hint: supplyHint}
	case status == http.StatusNotFound && a.hidden: // Forges answer so for what is private.
		return &Error{Err: err, Unreachable: true, Field: a.field, Hint: supplyHint}
	case status == http.StatusNotFound, status == http.StatusGone, errors.Is(err, gitremote.ErrNotRepository):
		return &Error{Err: err, Field: a.field}
	case isLimit(err) && !errors.Is(err, web.ErrStalled):
		return &Error{Err: err}
	}
	return &Error{Err: err, Unreachable: true, Field: a.field}
}

func denied(err error) bool {
	status := web.Status(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden ||
		errors.Is(err, gitremote.ErrDenied) || errors.Is(err, errRegistryDenied)
}

func isLimit(err error) bool {
	_, is := errors.AsType[*limit.Error](err)
	return is
}
