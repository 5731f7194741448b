name: Preflux
description: Check a Flux repository, annotate its mistakes, and comment on what a pull request does to the cluster
branding:
  icon: check-circle
  color: blue

inputs:
  path:
    description: A cluster's directory, such as clusters/prod, or one that contains several. The default is the whole repository
    default: ""
  gate:
    description: Which errors fail a pull request. Use change for only the errors that it adds, or all for any error in the repository
    default: change
  test:
    description: Whether to check for errors, and fail the job if there are any
    default: "true"
  diff:
    description: Whether to run preflux diff on a pull request, and write the result to the job summary
    default: "true"
  comment:
    description: Whether to post the diff as a comment too. The job needs write permission for pull-requests
    default: "true"
  cache:
    description: Whether to keep Preflux's cache between runs. Pull requests can read the cache, including those from forks
    default: "true"
  token:
    description: The token that is used to post the comment. It is not passed to Preflux
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Plan
      id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/plan.sh"'
      env:
        INPUT_PATH: ${{ inputs.path }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}

    - name: Restore the binary
      id: binary
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.bin }}
        key: preflux-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.plan.outputs.source }}

    # Its own cache cannot hash a go.sum that is outside the workspace.
    - name: Set up Go
      if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build
      if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      run: go build -C "$GITHUB_ACTION_PATH" -trimpath -buildvcs=false -ldflags '-s -w' -o "$BIN/" ./cmd/preflux
      env:
        BIN: ${{ steps.plan.outputs.bin }}
        CGO_ENABLED: "0"
        GOWORK: "off"

    # Saved now, since a job that fails saves nothing at its end.
    - name: Save the binary
      if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.bin }}
        key: ${{ steps.binary.outputs.cache-primary-key }}

    - name: Restore the cache
      id: cache
      if: inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: preflux-cache-${{ steps.plan.outputs.scope }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: preflux-cache-${{ steps.plan.outputs.scope }}-

    - name: Test and compare
      id: review
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/review.sh"'
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_GATE: ${{ inputs.gate }}
        INPUT_TEST: ${{ inputs.test }}
        INPUT_DIFF: ${{ inputs.diff }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}

    # Under pull_request_target, what a fork's run saved would reach the default branch.
    - name: Save the cache
      if: ${{ !cancelled() && steps.cache.outcome == 'success' && steps.plan.outputs.fork == 'false' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.plan.outputs.cache }}
        key: ${{ steps.cache.outputs.cache-primary-key }}

    # Under pull_request, a fork's token cannot write.
    - name: Comment
      if: >-
        !cancelled() && inputs.comment == 'true' && steps.review.outputs.comment != ''
        && (steps.plan.outputs.fork == 'false' || github.event_name == 'pull_request_target')
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/comment.sh"'
      env:
        COMMENT: ${{ steps.review.outputs.comment }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.token }}
        GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
