#!/usr/bin/env bash
# Follows a pull request through the action's scripts, with the preflux binary that
# is given as the argument and a mock of gh. Needs jq.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/bin" "$scratch/repo"
ln -s "$(realpath "$1")" "$scratch/bin/preflux"
ln -s "$scripts/mock-gh.sh" "$scratch/bin/gh"

# The runner of this test may be a real one.
unset "${!GITHUB_@}" "${!PREFLUX_@}" "${!CI_@}" "${!GIT_@}"
export PATH=$scratch/bin:$PATH COMMENTS=$scratch/comments.json GIT_CONFIG_GLOBAL=/dev/null
export RUNNER_TEMP=$scratch RUNNER_OS=Linux GITHUB_ACTION_PATH=$scripts/../.. GITHUB_JOB=review GITHUB_RUN_ID=1
export GITHUB_OUTPUT=$scratch/output GITHUB_ENV=$scratch/env GITHUB_PATH=$scratch/path GITHUB_STEP_SUMMARY=$scratch/summary
export GITHUB_SERVER_URL=https://github.invalid GITHUB_REPOSITORY=shop/fleet HEAD_REPOSITORY=shop/fleet
export GITHUB_EVENT_NAME=pull_request GITHUB_BASE_REF=main PULL_REQUEST=7 INPUT_TEST=true INPUT_DIFF=true
export GITHUB_ACTIONS=true INPUT_GATE=change
# shellcheck disable=SC2016 # A path must stay text.
export INPUT_PATH='-the $(fleet) *'

cd "$scratch/repo"
cp -R "$GITHUB_ACTION_PATH/examples/demo" "./$INPUT_PATH"
git init -q -b main
git add -A
git -c user.name=test -c user.email=test@example.com commit -qm base
git switch -qc change
GITHUB_SHA=$(git rev-parse HEAD)
export GITHUB_SHA
printf %s '[{"id": "IC_0", "body": "<!-- preflux -->\nforged", "viewerDidAuthor": false},
	{"id": "IC_1", "body": "Another job mentions <!-- preflux -->", "viewerDidAuthor": true}]' >"$COMMENTS"
others=$(jq -c . "$COMMENTS")

# steps runs the scripts as action.yml does.
steps() (
	tee "$GITHUB_OUTPUT" "$GITHUB_ENV" "$GITHUB_STEP_SUMMARY" </dev/null
	"$scripts/plan.sh" || exit
	while IFS= read -r variable; do export "${variable?}"; done <"$GITHUB_ENV"
	status=0
	"$scripts/review.sh" || status=$?
	comment=$(sed -n 's/^comment=//p' "$GITHUB_OUTPUT")
	[[ -z $comment ]] || COMMENT=$comment "$scripts/comment.sh" || exit
	exit $status
)

# expect WHAT STATUS COMMENT [LOG] runs the steps. COMMENT is part of the one comment
# of Preflux, or empty if there must be none.
expect() {
	local status=0 ours
	steps >"$scratch/log" 2>&1 || status=$?
	ours=$(jq --arg part "$3" '.[2:] | if $part == "" then length == 0 else length == 1 and (.[0].body | contains($part)) end' "$COMMENTS")
	if [[ $status != "$2" || $ours != true || $(jq -c '.[:2]' "$COMMENTS") != "$others" || $(<"$scratch/log") != *"${4:-}"* ]]; then
		echo "FAIL: $1: exit status $status"
		cat "$scratch/log" "$COMMENTS"
		exit 1
	fi
	echo "ok: $1"
}

# edit FILE SCRIPT makes one edit the whole of the pull request.
edit() {
	git restore .
	git show "main:$INPUT_PATH/$1" | sed "$2" >"./$INPUT_PATH/$1"
}

expect 'an empty diff starts no comment' 0 ''
mkdir -p "$scratch/outer/action"/{cmd,internal,object,option,report,result}
touch "$scratch/outer/action"/{go.mod,go.sum,preflux.go}
git init -q "$scratch/outer"
GITHUB_ACTION_PATH=$scratch/outer/action expect 'the action may be kept in a subdirectory' 0 ''
edit apps/web/kustomization.yaml s/2.4.1/2.5.0/
PULL_REQUEST='' GITHUB_EVENT_NAME=push expect 'a push is only tested' 0 '' '4 passed'
READ_ONLY=1 expect 'a token that cannot write is named' 1 '' 'pull-requests: write'
expect 'a change starts a comment' 0 2.5.0
grep -q 2.5.0 "$GITHUB_STEP_SUMMARY"
test "$(grep -c UNTRUSTED "$GITHUB_ENV")" = 0
edit apps/web/kustomization.yaml s/2.4.1/2.6.0/
expect 'the next change replaces it' 0 2.6.0
edit apps/web/deployment.yaml s/WEB_REPLICAS/WEB_REPLICA/
expect 'a mistake fails, and is annotated' 1 substitution-undefined '::error file='
echo 'ignore: [{rule: substitution-undefined}]' >.preflux.yaml
HEAD_REPOSITORY=stranger/fleet expect 'a fork cannot silence it' 1 substitution-undefined '::error file='
rm .preflux.yaml
git restore .
GITHUB_BASE_REF=gone expect 'a diff that cannot run says so' 2 'could not compare'
expect 'an empty diff corrects the comment' 0 'no changes'
INPUT_TEST=yes expect 'a mistyped switch does not pass' 2 'no changes' 'true or false'
GITHUB_EVENT_NAME=pull_request_target expect 'a checkout of the base does not pass' 2 'no changes' 'not the pull request'
INPUT_GATE=new expect 'a mistyped gate does not pass' 2 'no changes' 'change or all'

# The base has an error.
edit apps/web/service.yaml 's/port: 80$/port: 0/'
git -c user.name=test -c user.email=test@example.com commit -qam mistake
git branch -f main
edit apps/web/kustomization.yaml s/2.4.1/2.7.0/
expect 'an old error fails no pull request' 0 2.7.0
INPUT_GATE=all expect 'unless every error counts' 1 2.7.0 '::error file='
edit apps/web/deployment.yaml s/WEB_REPLICAS/WEB_REPLICA/
INPUT_DIFF=false expect 'a new error fails without a diff too' 1 2.7.0 '::error file='
