#!/usr/bin/env bash
# Works out the action's directories and cache keys, and whether to trust the checkout.
set -euo pipefail

# This event checks out the base unless told otherwise, and the base would pass.
if [[ $GITHUB_EVENT_NAME == pull_request_target && $(git -C "${INPUT_PATH:-.}" rev-parse HEAD) == "$GITHUB_SHA" ]]; then
	echo "::error title=preflux::The checkout is not the pull request. Give actions/checkout the pull request's head as its ref."
	exit 2
fi

# A deleted fork has no name, and stays a fork.
fork=false
if [[ -n $PULL_REQUEST && $HEAD_REPOSITORY != "$GITHUB_REPOSITORY" ]]; then
	fork=true
fi

# The action's ref may be a branch, so the binary is known by its source. Given as
# arguments, the names count from here even if the action is inside another repository.
source=$(
	cd "$GITHUB_ACTION_PATH"
	files=$(find go.mod go.sum ./*.go cmd internal object option report result -type f | LC_ALL=C sort)
	{
		printf '%s\n' "$files"
		tr '\n' '\0' <<<"$files" | xargs -0 git hash-object --no-filters --
	} | git hash-object --stdin
)
scope=$(printf '%s\n' "$RUNNER_OS" "$GITHUB_JOB" "$INPUT_PATH" | git hash-object --stdin)
bin=$RUNNER_TEMP/preflux/bin
cache=${PREFLUX_CACHE_DIR:-$RUNNER_TEMP/preflux/cache}

printf '%s\n' "fork=$fork" "source=$source" "scope=$scope" "bin=$bin" "cache=$cache" >>"$GITHUB_OUTPUT"
printf '%s\n' "$bin" >>"$GITHUB_PATH"
printf '%s\n' "PREFLUX_CACHE_DIR=$cache" >>"$GITHUB_ENV"
if [[ $fork == true ]]; then
	echo PREFLUX_UNTRUSTED=true >>"$GITHUB_ENV"
fi
