name: Preflux
description: Check a Flux repository, annotate its mistakes, and keep one comment on what a pull request changes
branding:
  icon: check-circle
  color: blue

inputs:
  path:
    description: A cluster's entry directory, or a directory above several. By default, the whole repository
    default: ""
  gate:
    description: What fails a pull request. With change, the errors that it brings; with all, any error of the repository
    default: change
  test:
    description: Whether to check the repository or the pull request, and fail on its errors
    default: "true"
  diff:
    description: Whether to run preflux diff on a pull request, into the job's summary
    default: "true"
  comment:
    description: Whether to keep the diff in a comment too. Needs the permission pull-requests write
    default: "true"
  cache:
    description: Whether to keep Preflux's cache between runs. Pull requests, also from forks, can read it
    default: "true"
  token:
    description: The token that writes the comment. Preflux does not see it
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
