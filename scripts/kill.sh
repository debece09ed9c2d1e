#!/usr/bin/env bash
# Kills run, resume, record, merge, why, proxy and mind send at random moments, 1,000 times
# in all unless told otherwise, and then a run of 10,000 forks in batches. See docs/large-runs.md.
set -euo pipefail

go test -C "$(dirname "$0")/.." ./cmd/forklab -run '^TestKills' -count 1 -timeout 2h -v -kills "${1:-1000}" -batch-forks 10000
