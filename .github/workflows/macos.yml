name: macOS

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make test
      - run: .venv/bin/python -m plica check
      # Apple's own compiler needs no GPU, but Xcode may come without it.
      - run: |
          if ! xcrun -sdk macosx metal --version; then
            echo "::warning::There is no offline Metal compiler, so it has not seen the shader"
            exit 0
          fi
          .venv/bin/python -c "import plica; print(plica.metal.source())" > plica.metal
          xcrun -sdk macosx metal -fno-fast-math -c plica.metal
