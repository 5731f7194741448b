#!/usr/bin/env bash
# Stands in for the calls of gh api that comment.sh makes. The pull request's
# comments are the JSON array in the file $COMMENTS.
set -euo pipefail

endpoint=$2 id='' body='' filter=''
while (($#)); do
	case $1 in
	id=*) id=${1#id=} ;;
	body=@*) body=${1#body=@} ;;
	--jq) filter=$2 ;;
	esac
	shift
done

if [[ -n $filter ]]; then
	# A page for each comment.
	jq '.[] | {data: {repository: {pullRequest: {comments: {nodes: [.]}}}}}' "$COMMENTS" | jq -r "$filter"
	exit
elif [[ -n ${READ_ONLY:-} ]]; then
	echo 'gh: Resource not accessible by integration (HTTP 403)' >&2
	exit 1
elif [[ $endpoint == graphql ]]; then
	updated=$(jq --arg id "$id" --rawfile body "$body" '(.[] | select(.id == $id) | .body) = $body' "$COMMENTS")
else
	updated=$(jq --rawfile body "$body" '. + [{id: "IC_\(length)", body: $body, viewerDidAuthor: true}]' "$COMMENTS")
fi
printf '%s\n' "$updated" >"$COMMENTS"
