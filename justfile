set positional-arguments

torch_version := "2.11.0"
venv := cache_directory() / "dsner" / "torch-" + torch_version
python := venv / "bin/python"
python_version := `python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'`
own_libtorch := venv / "lib/python" + python_version / "site-packages/torch"
mirror := justfile_directory() / "../shared/mirror"

export LIBTORCH := env("LIBTORCH", own_libtorch)
export DSNER_MIRROR := env("DSNER_MIRROR", if path_exists(mirror) == "true" { mirror } else { "" })

[private]
default:
    @just --list --unsorted

# Install PyTorch into the user's cache folder (5 GB, once), unless LIBTORCH names another
setup:
    @[ "$LIBTORCH" != {{ quote(own_libtorch) }} ] || {{ quote(just_executable()) }} _torch

_torch:
    #!/usr/bin/env bash
    set -euo pipefail
    [ ! -e {{ quote(own_libtorch + ".installed") }} ] || exit 0
    python3 -m venv {{ quote(venv) }}
    {{ quote(python) }} -m pip install torch=={{ torch_version }} >&2
    touch {{ quote(own_libtorch + ".installed") }}

_python: _torch
    @{{ quote(python) }} -m pip install --quiet --requirement checks/requirements.txt

# Build target/release/dsner
build: setup
    @cargo build --release --locked

# Run a pipeline, such as `just run demo` or `just run conll03 --set self_train.delta=0.4`
run name *args: build
    @target/release/dsner run "$@"

# Run the tests, which need no data and no model download
test *args: setup
    cargo test --release --locked --workspace "$@"

# Check against transformers, seqeval and Chromium, with the benchmark data and real weights
check *args: build _python
    cargo build --release --locked --workspace --example probe
    {{ quote(python) }} -m pytest checks "$@"

# Check formatting, clippy, ruff and mypy
lint: setup _python
    cargo fmt --check
    cargo clippy --release --locked --workspace --all-targets -- -D warnings
    {{ quote(python) }} -m ruff check
    {{ quote(python) }} -m ruff format --check
    {{ quote(python) }} -m mypy

# Time training and tagging against Python transformers, on CoNLL03's sentences
bench *args: build _python
    @target/release/dsner run conll03 --until tokenize >&2
    @{{ quote(python) }} benches/bench.py --sentences artifacts/conll03/tokenize/train.parquet "$@"

# Build a wheel in target/dist that brings the binary and depends on its PyTorch
dist: build _python
    {{ quote(python) }} packaging/build_wheel.py target/release/dsner {{ torch_version }} target/dist
