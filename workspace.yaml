load_from:
  - python_module: mortgage_assets.definitions
