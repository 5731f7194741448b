# CONTRIBUTING.md describes the targets.

export GOTOOLCHAIN := go1.27.3
export CGO_ENABLED := 0

VERSION ?= $(patsubst v%,%,$(shell git describe --tags --always --dirty))
HOST = $(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)
PLATFORMS ?= $(HOST)
ALL_PLATFORMS := $(foreach os,linux darwin windows,$(os)_amd64 $(os)_arm64)
FUZZTIME ?= 30s

# With a profile, Go compiles every dependency a second time for cmd/preflux.
# Only a binary that people run is worth that.
PGO ?= auto

GOLANGCI_LINT_VERSION := v2.15.0
ACTIONLINT_VERSION := v1.7.12
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
ACTIONLINT := bin/actionlint-$(ACTIONLINT_VERSION)/actionlint

.PHONY: build demo test test-action race bench fuzz lint record record-check completions dist cross clean

build:
	go build -pgo=$(PGO) -o bin/ ./cmd/preflux

demo: build
	bin/preflux build -p examples/demo
	bin/preflux test -p examples/demo --fail-on warning

test:
	go test -pgo=off -timeout 30m ./...

test-action: build
	.github/action/test.sh bin/preflux

race:
	CGO_ENABLED=1 go test -race -timeout 45m . ./internal/engine ./internal/check ./internal/memo

bench:
	go test -run '^$$' -bench . -benchmem .

# go test fuzzes only one target at a time.
fuzz:
	@targets=$$(git grep -o '^func Fuzz[A-Za-z0-9_]*' -- '*_test.go' | sed 's/:func /:/'); \
	test -n "$$targets" || { echo 'there are no fuzz targets' >&2; exit 1; }; \
	for target in $$targets; do \
		go test -pgo=off -run '^$$' -fuzz "^$${target#*:}\$$" -fuzztime $(FUZZTIME) "./$$(dirname "$${target%:*}")" || exit; \
	done

lint: $(GOLANGCI_LINT) $(ACTIONLINT)
	go vet -pgo=off ./...
	$(GOLANGCI_LINT) run
	shellcheck .ci/run .github/action/*.sh
	$(ACTIONLINT)
	npm ci --silent && npm run --silent lint

# Built here because golangci-lint refuses a module that needs a newer Go than its own.
$(GOLANGCI_LINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

$(ACTIONLINT):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)

record:
	go run ./internal/recorder $(or $(CASE),$(error name a case, as in CASE=testdata/cases/my-case))

record-check:
	go run ./internal/recorder -check $(or $(CASE),$(dir $(wildcard testdata/*/*/expected.json)))

completions: build
	mkdir -p bin/completions
	bin/preflux completion bash > bin/completions/preflux.bash
	bin/preflux completion zsh > bin/completions/_preflux
	bin/preflux completion fish > bin/completions/preflux.fish
	bin/preflux completion powershell > bin/completions/preflux.ps1

# The archives have the names and contents of those in .goreleaser.yaml.
dist: $(PLATFORMS:%=archive-%)

cross: $(ALL_PLATFORMS:%=binary-%)

binary-%:
	GOOS=$(word 1,$(subst _, ,$*)) GOARCH=$(word 2,$(subst _, ,$*)) go build -pgo=$(PGO) -o dist/$*/ \
		-ldflags '-s -w -X github.com/preflux/preflux/internal/cli.release=$(VERSION)' ./cmd/preflux

archive-%: binary-% completions
	cp -R LICENSE README.md bin/completions dist/$*/
	cd dist/$* && $(if $(filter windows_%,$*),zip -qr ../preflux_$(VERSION)_$*.zip,tar -czf ../preflux_$(VERSION)_$*.tar.gz) *

clean:
	rm -rf bin dist
