# Packs the wheel that scripts/release has made, so that conda gets the very same program.
# docs/install.md has the command.
context:
  version: ${{ env.get("GPUWHY_VERSION") }}
  cpu: ${{ "aarch64" if target_platform == "linux-aarch64" else "x86_64" }}
  wheel: gpuwhy-${{ version }}-py3-none-manylinux_2_17_${{ cpu }}.whl

package:
  name: gpuwhy
  version: ${{ version }}

source:
  - path: ../dist/${{ wheel }}
  - path: ../LICENSE

build:
  number: 0
  skip: not linux
  python:
    version_independent: true
  dynamic_linking:
    binary_relocation: false
  script:
    - python -m pip install --no-deps --no-index --no-compile --platform manylinux_2_17_${{ cpu }} --target unpacked ${{ wheel }}
    - mkdir -p "$SP_DIR"
    - cp -r unpacked/bin unpacked/share "$PREFIX"
    - cp -r unpacked/gpuwhy* "$SP_DIR"

requirements:
  build:
    - python
    - pip
  host:
    - python
  run:
    - python >=3.7
  ignore_run_exports:
    from_package:
      - python

tests:
  - script:
      - gpuwhy --version
      - python -m gpuwhy explain library-too-old
      - test -f "$PREFIX/share/man/man1/gpuwhy.1"

about:
  summary: Says why a Python program cannot use its NVIDIA GPU, and repairs it without root
  license: MIT
  license_file: LICENSE
