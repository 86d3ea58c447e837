- id: chartproof
  name: chartproof check
  description: Fails when a commit changes where a chart's pods can run
  entry: tools/hook.sh check --changed --base HEAD
  language: script
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0 # for that name of the stage
- id: chartproof-snapshots
  name: chartproof snapshot check
  description: Fails when a chart's snapshots are out of date
  entry: tools/hook.sh snapshot check
  language: script
  pass_filenames: false
  always_run: true
