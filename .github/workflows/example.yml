# The action, as a Flux repository would use it. docs/ci.md explains it.
name: Example

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: preflux-${{ github.ref }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with:
          path: examples/demo

  clusters:
    runs-on: ubuntu-latest
    outputs:
      paths: ${{ steps.list.outputs.paths }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with: {test: false, diff: false}
      - id: list
        shell: bash
        run: preflux get clusters -p examples/demo -o json | jq -r '"paths=\(map(.path))"' >> "$GITHUB_OUTPUT"

  cluster:
    needs: clusters
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        path: ${{ fromJSON(needs.clusters.outputs.paths) }}
    steps:
      - uses: actions/checkout@v6
      - uses: ./
        with:
          path: ${{ matrix.path }}
          comment: false
