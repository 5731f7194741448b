version: "2"

linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disable-stuttering-check]
        - name: package-comments
    staticcheck:
      # Staticcheck's own defaults. The QF checks are an editor's optional rewrites.
      checks: [all, -QF*, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    # Unchecked errors of Close, Remove and Print.
    presets: [std-error-handling]
    rules:
      # Preflux finds typos, so its tests are full of them.
      - path: _test\.go
        linters: [misspell]
        source: Alwyas|netwroking|exmaple|Regsitry|persistance|tempalte|resouces

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  tests: true
