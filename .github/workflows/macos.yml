name: macOS

on: [push, pull_request]

permissions:
  contents: read

jobs:
  # Hosted runners report an Apple GPU but cannot allocate on it, so the device tests skip there.
  test:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make test
      - run: .venv/bin/python -m plica check

  # It needs no GPU. PyTorch asks for Metal 3.1 on macOS 14, 3.2 on 15, and 4.0 from 26 on.
  shader:
    runs-on: macos-26
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: xcodebuild -downloadComponent MetalToolchain
      - run: make install
      - run: .venv/bin/python -c "import plica; print(plica.metal.source())" > plica.metal
      - run: |
          for version in 3.1 3.2 4.0; do
            xcrun -sdk macosx metal "-std=metal$version" -fno-fast-math -c plica.metal
          done
