site_name: w2v
site_dir: build/site
use_directory_urls: false  # So that the pages open from disk, without a server.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  navigation_depth: 3
markdown_extensions: [pymdownx.superfences]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false

nav:
  - index.md
  - Start here:
      - training.md
      - text.md
      - documents.md
      - products.md
      - graphs.md
      - fasttext.md
  - Guide:
      - migration.md
      - input.md
      - phrases.md
      - api.md
      - cli.md
      - tuning.md
      - threads.md
      - spark.md
      - vectors.md
      - pretrained.md
      - exports.md
      - formats.md
      - performance.md
  - Reference:
      - reference/word2vec.md
      - reference/doc2vec.md
      - reference/node2vec.md
      - reference/fasttext.md
      - reference/keyedvectors.md
      - reference/phrases.md
      - reference/tables.md
      - reference/tuning.md
      - reference/sklearn.md
      - reference/spark.md
      - reference/helpers.md
  - Contributing:
      - architecture.md
      - development.md
