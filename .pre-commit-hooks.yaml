# Any file can be a generator's input, and deleting one can break a build, so both
# hooks always run.
- id: preflux
  name: preflux test
  description: Predict whether Flux will accept the repository. Builds Preflux on first use.
  language: golang
  language_version: 1.27.3
  entry: preflux test
  pass_filenames: false
  always_run: true

- id: preflux-system
  name: preflux test
  description: Predict whether Flux will accept the repository, with the preflux on PATH.
  language: system
  entry: preflux test
  pass_filenames: false
  always_run: true
