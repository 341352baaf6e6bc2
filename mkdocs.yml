# ./build.sh docs builds this. The hook adds the README, the changelog, the reference and the source files that pages link to.
site_name: primir
site_dir: build/site
use_directory_urls: false
strict: true
hooks: [codegen/manual/hooks.py]

theme:
  name: readthedocs
  # It would be loaded from another site.
  highlightjs: false

validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: { warnings: false }

nav:
  - Overview: README.md
  - installing.md
  - Tutorials:
      - tutorials/pytorch-shape-bug.md
      - tutorials/ship-onnx.md
      - tutorials/train-and-export.md
      - tutorials/cpp-op.md
  - Checking:
      - checking.md
      - reports.md
      - testing-models.md
  - Python:
      - pytorch.md
      - python-models.md
      - training.md
  - ONNX:
      - operators.md
      - containers.md
      - simplifying.md
  - Running and exporting:
      - running.md
      - onnx-runtime.md
      - exporting.md
      - onnx.md
      - mindir.md
  - Reference:
      - glossary.md
      - reference/commands.md
      - reference/python.md
      - reference/model-api.md
      - reference/ops.md
      - cpp.md
  - The project:
      - architecture.md
      - adding-an-op.md
      - benchmarks.md
      - CHANGELOG.md
