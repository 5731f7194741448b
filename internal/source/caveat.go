package source

import (
	"fmt"

	"github.com/preflux/preflux/internal/source/gitremote"
	"github.com/preflux/preflux/object"
)

// A Caveat is a way in which Flux may fare otherwise with a source that Preflux has read.
type Caveat struct {
	Kind    CaveatKind
	Field   object.Path // as in an [Error]
	Message string
	Hint    string
}

// A CaveatKind says how grave a [Caveat] is.
type CaveatKind uint8

// The kinds of caveat.
const (
	Untested   CaveatKind = iota // Preflux lacks what the cluster connects with
	Suspect                      // Flux reads it too, though something is wrong with it
	NeedsLogin                   // only this machine's login got in, and the cluster has none
)

// caveats returns those that come of how a source was reached. Borrowed says that
// the server refused a stranger, and then accepted the machine's login.
func (a *access) caveats(borrowed bool) []Caveat {
	switch {
	case a.hidden:
		return []Caveat{{
			Kind: Untested, Field: a.field, Message: "the cluster's credentials for it are accepted",
			Hint: "if they are in a Secret, pass that with --supply, or decrypt it with --decrypt",
		}}
	case borrowed && !a.mirrored:
		return []Caveat{a.needsLogin(a.String())}
	}
	return nil
}

func (a *access) needsLogin(address string) Caveat {
	return Caveat{
		Kind: NeedsLogin, Field: a.field,
		Message: address + " can be read only with this machine's login, and Flux is given none",
		Hint:    "add a secretRef that names a Secret with the credentials",
	}
}

// gitCaveats is caveats for a checkout, which the user's git may have reached in its own way.
func (a *access) gitCaveats(found checkout) []Caveat {
	switch {
	case a.hidden || a.mirrored || found.Way == gitremote.Direct:
		return a.caveats(false)
	case found.Way == gitremote.Borrowed:
		return []Caveat{a.needsLogin(found.WayTo)}
	}
	return []Caveat{{
		Kind: Untested, Field: a.field,
		Message: fmt.Sprintf("Flux can read %s, which here only git can, with this machine's settings", found.WayTo),
		Hint: "if the server has a private CA or needs a proxy, put the CA in the source's Secret as ca.crt, or " +
			"set proxySecretRef",
	}}
}
