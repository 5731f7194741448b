package web

import (
	"context"
	"net/http"
	"time"
)

// A queue holds the requests that one host has refused for their rate. They ask
// again one at a time, since many servers count refused requests too.
type queue struct {
	turn chan struct{}
	// moved is when a request last got through. It belongs to whoever has the turn.
	moved time.Time
}

func isRateLimit(response *http.Response) bool {
	return response != nil && response.StatusCode == http.StatusTooManyRequests
}

// waitForTurn repeats a request that a rate limit has refused. It gives up once
// the queue has not moved for as long as a download may stall.
func (p *patient) waitForTurn(request *http.Request, refusal *http.Response) (*http.Response, error) {
	ctx := request.Context()
	joined := time.Now()
	q := p.router.pool.queues.Get(request.URL.Host, func() *queue { return &queue{turn: make(chan struct{}, 1)} })
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	deadline := joined.Add(p.limits.Stall)
	if q.moved.After(joined) {
		deadline = q.moved.Add(p.limits.Stall)
	}

	refused := joined
	for pause := p.firstPause(); ; pause = min(2*pause, p.limits.Stall/10) {
		next := refused.Add(max(pause, retryAfter(refusal)))
		if next.After(deadline) || time.Now().After(deadline) {
			return refusal, nil
		}
		select {
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		response, err := p.persist(request)
		if !isRateLimit(response) {
			if err == nil {
				q.moved = time.Now()
			}
			return response, err
		}
		refusal, refused = response, time.Now()
	}
}
