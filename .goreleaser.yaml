version: 2
project_name: preflux

before:
  hooks:
    - make completions PGO=off

builds:
  - main: ./cmd/preflux
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/preflux/preflux/internal/cli.release={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

# mise and ubi choose an archive by the system and architecture in its name, and
# then look in it for a program named after the project.
archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - src: bin/completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true
