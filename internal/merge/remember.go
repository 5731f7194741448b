package merge

import (
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/preflux/preflux/internal/apiserver"
	"github.com/preflux/preflux/internal/cache"
	"github.com/preflux/preflux/internal/engine"
	"github.com/preflux/preflux/object"
)

// A savedOutcome is an [apiserver.Outcome] as the cache can keep it.
type savedOutcome struct {
	Problems      []apiserver.Refusal
	Before, After []byte
}

// outcomeOf asks the API server about an update, unless the cache has its answer. The first
// server-side apply of a process parses the schemas of all built-in kinds, which takes a
// fifth of the time of a diff from a warm cache.
func (m *Merge) outcomeOf(u *engine.Unit, update apiserver.Update) *apiserver.Outcome {
	server, stored := m.Head.Server(), m.Stored(u, update.New)
	if stored.Owner == nil || stored.Owner.Result.Private {
		return server.Update(update)
	}
	key := cache.KeyOf(fmt.Sprint(update.Method), update.DefaultClass, m.Head.KubeVersion, stored.Identity(),
		engine.Placed{Object: update.New}.Identity(), engine.Placed{Object: update.CRD}.Identity())
	// Only the end of the run is an error, and then nobody reads the result.
	saved, _ := engine.Remember(m.Head.Run, u, "update"+key.Part(), func() (savedOutcome, error) {
		outcome := server.Update(update)
		saved := savedOutcome{Problems: outcome.Problems}
		saved.Before, _ = object.EncodeJSON(outcome.Before) // They were decoded from JSON.
		saved.After, _ = object.EncodeJSON(outcome.After)
		return saved, nil
	})
	outcome := &apiserver.Outcome{Problems: saved.Problems}
	_ = kjson.Unmarshal(saved.Before, &outcome.Before)
	_ = kjson.Unmarshal(saved.After, &outcome.After)
	return outcome
}
