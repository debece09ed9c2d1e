#!/usr/bin/env bash
# Installs promptfoo and Inspect into DIR, for scripts/benchmark.sh -peers DIR.
# Needs micromamba and Python 3.11 or later.
set -euo pipefail

dir="$(realpath -m "${1:?usage: $0 DIR}")"
micromamba create -y -q -p "$dir/node" -c conda-forge nodejs=22
PATH="$dir/node/bin:$PATH" npm install --global --prefix "$dir/node" --ignore-scripts --no-audit --no-fund promptfoo@0.126.0
python3 -m venv "$dir/python"
"$dir/python/bin/pip" install -q inspect-ai==0.3.298 openai==3.76.1
