#!/usr/bin/env bash
# Runs preflux test and preflux diff, and exits with the worse of their statuses. On a
# pull request, diff alone is the gate unless every error is to count.
# The output "comment" names a file with the diff, which is empty if the diff is.
set -euo pipefail

# Anything but true would otherwise skip the step, and pass.
for switch in "$INPUT_TEST" "$INPUT_DIFF"; do
	if [[ $switch != true && $switch != false ]]; then
		echo "::error title=preflux::The inputs test and diff are true or false."
		exit 2
	fi
done

if [[ ${INPUT_GATE:?} != change && $INPUT_GATE != all ]]; then
	echo "::error title=preflux::The input gate is change or all."
	exit 2
fi

flags=(--no-progress)
if [[ -n $INPUT_PATH ]]; then
	flags+=("--path=$INPUT_PATH")
fi

tested=0
if [[ $INPUT_TEST == true ]]; then
	if [[ $INPUT_GATE == all || -z $PULL_REQUEST ]]; then
		preflux test --output github "${flags[@]}" || tested=$?
	elif [[ $INPUT_DIFF == false ]]; then
		preflux diff --output annotations "${flags[@]}" || tested=$?
	fi
fi

compared=0
if [[ $INPUT_DIFF == true && -n $PULL_REQUEST ]]; then
	comment=$(mktemp "$RUNNER_TEMP/preflux-comment.XXXXXX")
	preflux diff --output github "${flags[@]}" >"$comment" || compared=$?
	# Silence from a diff that failed must not read as "no changes".
	if [[ $compared != 0 && ! -s $comment ]]; then
		printf '%s\n' '<!-- preflux -->' '### Preflux could not compare this pull request' '' \
			"See [the log]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)." >"$comment"
	fi
	cat "$comment" >>"$GITHUB_STEP_SUMMARY"
	printf '%s\n' "comment=$comment" >>"$GITHUB_OUTPUT"
fi

exit $((tested > compared ? tested : compared))
