site_name: w2v
site_description: Fast word2vec, doc2vec, fastText and node2vec with gensim's API
site_dir: build/site
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # Web fonts would need the network.
  icon:
    logo: material/vector-triangle
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [manual.css]
extra:
  polyfills: [iframe-worker.js]

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false

nav:
  - Home: index.md
  - Start:
      - install.md
      - tutorial.md
      - training.md
      - migration.md
  - Train on your data:
      - text.md
      - fasttext.md
      - documents.md
      - products.md
      - graphs.md
      - recipes.md
  - Control training:
      - input.md
      - phrases.md
      - api.md
      - cli.md
      - tuning.md
      - threads.md
      - performance.md
  - Use vectors:
      - vectors.md
      - exports.md
      - pretrained.md
      - formats.md
  - Reference:
      - reference/word2vec.md
      - reference/doc2vec.md
      - reference/fasttext.md
      - reference/node2vec.md
      - reference/keyedvectors.md
      - reference/phrases.md
      - reference/tables.md
      - reference/tuning.md
      - reference/plot.md
      - reference/sklearn.md
      - reference/spark.md
      - reference/helpers.md
  - Contributing:
      - architecture.md
      - development.md
