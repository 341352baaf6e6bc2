# Both use the primir of the user's environment, since a Python model needs the packages there.
- id: primir-check
  name: primir check
  description: Finds faults in the ONNX and MindIR files that change.
  entry: primir check
  language: system
  files: \.(onnx|mindir)$
  require_serial: true
- id: primir-verify
  name: primir verify
  description: Compares the models in primir.toml with their stated types and requirements.
  entry: primir verify
  language: system
  # A model can depend on any file, also on one that is deleted.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
