#!/usr/bin/env bash
# Kills run, resume, record, merge, why, proxy and mind send at random moments, 1,000 times
# in all unless told otherwise. See docs/large-runs.md.
set -euo pipefail

go test -C "$(dirname "$0")/.." ./cmd/forklab -run '^TestKillsLoseNothing' -count 1 -timeout 2h -v -kills "${1:-1000}"
