set positional-arguments

torch_version := "2.11.0"
venv := cache_directory() / "dsner" / "torch-" + torch_version
python := venv / "bin/python"
python_version := `python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])'`
own_libtorch := venv / "lib/python" + python_version / "site-packages/torch"
spacy_venv := cache_directory() / "dsner" / "spacy"
slurm_folder := cache_directory() / "dsner" / "slurm"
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

# Start or stop a one-node Slurm on this machine
slurm action:
    @tests/slurm/cluster.sh "$1" {{ quote(slurm_folder) }}
    @[ "$1" = stop ] || echo export SLURM_CONF={{ quote(slurm_folder / "slurm.conf") }}

# Run the tests that need Slurm, on a cluster of their own
test-slurm: setup
    #!/usr/bin/env bash
    set -euo pipefail
    folder=$(mktemp -d)
    trap 'tests/slurm/cluster.sh stop "$folder"' EXIT
    tests/slurm/cluster.sh start "$folder"
    SLURM_CONF="$folder/slurm.conf" cargo test --release --locked --workspace --test engine --test cli -- --ignored

# Run every stage with `--device cuda` on a stand-in runtime, which needs no GPU
test-cuda *args: build _python
    {{ quote(python) }} -m pytest tests/cuda "$@"

# Run dsner on stand-in cards and count its launches: `just stand-in H100 run demo --artifacts junk`
stand-in cards *args: build _torch
    @shift; PYTHONPATH=tests/cuda {{ quote(python) }} -m stand_in {{ quote(cards) }} target/release/dsner "$@"

# Pack the checks for a real GPU into target/gpu-bundle
gpu-bundle: build _python
    rm -rf target/gpu-bundle
    PYTHONPATH=benches {{ quote(python) }} -m gpu.pack target/release/dsner target/gpu-bundle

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

# Time matching with a million entries against spaCy, which gets its own environment
bench-match: build
    @python3 -m venv {{ quote(spacy_venv) }}
    @{{ quote(spacy_venv / "bin/pip") }} install --quiet spacy==3.8.21 pandas pyarrow
    @target/release/dsner run conll03 --until corpus >&2
    @{{ quote(spacy_venv / "bin/python") }} benches/matching.py target/release/dsner artifacts/conll03/corpus/train_text.parquet

# Measure each stage's time and memory on CoNLL03, and on ten copies of it
bench-scale: build _python
    @target/release/dsner run conll03 --until corpus >&2
    @{{ quote(python) }} benches/scaling.py target/release/dsner artifacts/conll03/corpus

# Build a wheel in target/dist that brings the binary and depends on its PyTorch
dist: build _python
    {{ quote(python) }} packaging/build_wheel.py target/release/dsner {{ torch_version }} target/dist
