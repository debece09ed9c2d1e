#!/usr/bin/env bash
# Measures forklab beside a bare client and, with -peers DIR, beside promptfoo and
# Inspect. See docs/performance.md.
set -euo pipefail

build="$(mktemp -d)"
trap 'rm -rf "$build"' EXIT
go build -C "$(dirname "$0")/.." -o "$build/" ./cmd/forklab ./scripts/benchmark

# Everything runs where there is only loopback: promptfoo sends an event even with telemetry off.
unshare --map-root-user --net sh -ec 'ip link set lo up; exec "$@"' sh "$build/benchmark" -forklab "$build/forklab" "$@"
