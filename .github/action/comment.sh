#!/usr/bin/env bash
# Keeps the file $COMMENT as the one comment of Preflux on $PULL_REQUEST. An empty
# file corrects an earlier comment, but starts none.
# shellcheck disable=SC2016 # The quoted variables are GraphQL's.
set -euo pipefail
export GH_HOST=${GITHUB_SERVER_URL#https://}
trap 'echo "::error title=preflux::The comment was not written. The job needs the permission pull-requests: write, or the input comment: false."' ERR

# Anyone can post the marker, and could go on editing a comment that we adopted.
ours=$(gh api graphql --paginate \
	-f owner="${GITHUB_REPOSITORY%/*}" -f name="${GITHUB_REPOSITORY#*/}" -F number="$PULL_REQUEST" \
	-f query='query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) {
			comments(first: 100, after: $endCursor) { nodes { id body viewerDidAuthor } pageInfo { hasNextPage endCursor } }
		} }
	}' \
	--jq '.data.repository.pullRequest.comments.nodes[]
		| select(.viewerDidAuthor and (.body | startswith("<!-- preflux -->"))) | .id')

if [[ -n $ours ]]; then
	if [[ ! -s $COMMENT ]]; then
		printf '%s\n' '<!-- preflux -->' '### Preflux: no changes' >"$COMMENT"
	fi
	gh api graphql --silent -f id="${ours%%$'\n'*}" -F body="@$COMMENT" \
		-f query='mutation($id: ID!, $body: String!) { updateIssueComment(input: {id: $id, body: $body}) { clientMutationId } }'
elif [[ -s $COMMENT ]]; then
	gh api "repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments" --silent -F body="@$COMMENT"
fi
