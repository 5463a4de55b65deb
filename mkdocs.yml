site_name: plica
site_dir: build/site
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: null
            extensions: [tools/fence_examples.py]
            heading_level: 2
            members_order: alphabetical
            separate_signature: true
            show_root_heading: true
            show_source: false
validation:
  anchors: warn
nav:
  - index.md
  - install.md
  - Tasks: [pytorch.md, recipes.md, draws.md, tiles.md, jax.md, cpp.md]
  - Reference: [catalogue.md, python.md, reference.md, accuracy.md, performance.md, metal.md]
  - Maintainers: [architecture.md, checks.md]
