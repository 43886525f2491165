# The site: where suites run. docs/clusters.md describes each key.
mi325:
  accelerator: rocm
  hardware: MI325
  env: {DATA_PATH: /wekafs/primus-data}
