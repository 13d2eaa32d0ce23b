name: window-lab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - openjdk=17
  - maven
  - pip
  - pip:
      - -e .[all]
