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
	// server's fault, a miss while offline, one of its own limits, or a refusal
	// that the cluster's credentials might not meet. Otherwise Flux would fail too.
	Unreachable bool
	// Host is the one that is unreachable, as [Options.AllowHost] is given it. It
	// is empty if the fault is not a host's, as with a size limit.
	Host string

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
	if isLimit(err) {
		return &Error{Err: err, Unreachable: true, Hint: limitHint}
	}
	return &Error{Err: err}
}

const supplyHint = "pass the source's Secret with --supply, log in to the host on this machine, or read the source " +
	"from a directory with --source"

// explain says whose fault it is that a request failed.
func (a *access) explain(err error) error {
	if _, explained := errors.AsType[*Error](err); explained || err == nil {
		return err
	}
	status := web.Status(err)
	hasAll := a.known && !a.hidden
	switch {
	case denied(err) && hasAll:
		return &Error{
			Err: err, Field: spec("secretRef"),
			Hint: "replace the credentials in this Secret with ones that may read the source",
		}
	case errors.Is(err, gitremote.ErrHostKey) && a.known:
		return &Error{
			Err: err, Field: spec("secretRef"),
			Hint: "if that key is the server's, add it to known_hosts in this Secret",
		}
	case errors.Is(err, gitremote.ErrHostKey):
		return a.unreachable(err,
			"connect once with ssh to check and accept the key, or pass the source's Secret with --supply")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return a.unreachable(err, "if the server's certificate is from a private CA, pass the Secret with that CA "+
			"with --supply, or add the CA to this machine's trust store")
	case denied(err) && !a.hidden && !a.mirrored && a.field != nil:
		return a.unreachable(err, "check the URL; if it is private, the source needs a secretRef")
	case denied(err), status == http.StatusNotFound && a.hidden: // Forges answer so for what is private.
		return a.unreachable(err, supplyHint)
	case status == http.StatusNotFound, status == http.StatusGone, errors.Is(err, gitremote.ErrNotRepository):
		return &Error{Err: err, Field: a.field}
	case status == http.StatusTooManyRequests:
		return a.unreachable(err, "log in to the host for a higher rate limit, keep the cache between runs, or wait "+
			"longer with --max-stall")
	case isTooLarge(err):
		return &Error{Err: err, Unreachable: true, Field: a.field, Hint: limitHint}
	}
	return a.unreachable(err, "")
}

const limitHint = "this limit is Preflux's, not Flux's: raise it with the flag that the message names, or read the " +
	"source from a directory with --source"

func (a *access) unreachable(err error, hint string) *Error {
	return &Error{Err: err, Unreachable: true, Host: strings.ToLower(a.url.Host), Field: a.field, Hint: hint}
}

func isTooLarge(err error) bool { return isLimit(err) && !errors.Is(err, web.ErrStalled) }

func denied(err error) bool {
	status := web.Status(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden ||
		errors.Is(err, gitremote.ErrDenied) || errors.Is(err, errRegistryDenied)
}

func isLimit(err error) bool {
	_, is := errors.AsType[*limit.Error](err)
	return is
}
