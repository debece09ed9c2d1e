version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
  settings:
    # The table of imports in docs/architecture.md. No prefix in a list may hold another: depguard would miss it.
    depguard:
      rules:
        foundations:
          files:
            - "${base-path}/variants/**"
            - "${base-path}/recorder/**"
            - "${base-path}/runs/**"
            - "!$test"
          deny:
            - &variants {pkg: github.com/forklab/forklab/variants, desc: see docs/architecture.md}
            - &minds {pkg: github.com/forklab/forklab/minds, desc: see docs/architecture.md}
            - &recorder {pkg: github.com/forklab/forklab/recorder, desc: see docs/architecture.md}
            - &runs {pkg: github.com/forklab/forklab/runs, desc: see docs/architecture.md}
            - &scenarios {pkg: github.com/forklab/forklab/scenarios, desc: see docs/architecture.md}
            - &harness {pkg: github.com/forklab/forklab/harness, desc: see docs/architecture.md}
            - &analysis {pkg: github.com/forklab/forklab/analysis, desc: see docs/architecture.md}
            - &reports {pkg: github.com/forklab/forklab/reports, desc: see docs/architecture.md}
            - &present {pkg: github.com/forklab/forklab/internal/reports/present, desc: see docs/architecture.md}
            - &server {pkg: github.com/forklab/forklab/internal/server, desc: see docs/architecture.md}
        minds:
          files:
            - "${base-path}/minds/**"
            - "!$test"
          deny: [*variants, *recorder, *runs, *scenarios, *harness, *analysis, *reports, *present, *server]
        scenarios:
          files:
            - "${base-path}/scenarios/**"
            - "!$test"
          deny:
            - &kinds {pkg: github.com/forklab/forklab/minds/, desc: see docs/architecture.md}
            - *recorder
            - *runs
            - *harness
            - *analysis
            - *reports
            - *present
            - *server
        harness:
          files:
            - "${base-path}/harness/**"
            - "!$test"
          deny: [*analysis, *reports, *present, *server]
        analysis:
          files:
            - "${base-path}/analysis/**"
            - "!$test"
          deny: [*variants, *minds, *recorder, *scenarios, *harness, *reports, *present, *server]
        reports:
          files:
            - "${base-path}/reports/**"
            - "${base-path}/internal/reports/present/**"
            - "!$test"
          deny: [*variants, *kinds, *recorder, *scenarios, *harness, *server]
        server:
          files:
            - "${base-path}/internal/server/**"
            - "!$test"
          deny: [*kinds]
        shared:
          files:
            - "${base-path}/internal/**"
            - "!${base-path}/internal/reports/present/**"
            - "!${base-path}/internal/server/**"
            - "!$test"
          deny: [*variants, *kinds, *scenarios, *harness, *analysis, *reports, *present, *server]
    misspell:
      # Typos that tests feed in on purpose.
      ignore-rules: [contians, sytem, wrok]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
