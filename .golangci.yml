version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
  settings:
    # The table of imports in docs/architecture.md. A room is ROOM/ and internal/ROOM/.
    # No prefix in a list may hold another: depguard would miss it.
    depguard:
      rules:
        # A room imports only itself and the rooms before it:
        # base, recorder, minds, variants, scenarios, runs, harness, analysis, reports, server, cmd.
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          deny:
            - &recorder {pkg: github.com/forklab/forklab/recorder, desc: see docs/architecture.md}
            - &internal-recorder {pkg: github.com/forklab/forklab/internal/recorder, desc: see docs/architecture.md}
            - &minds {pkg: github.com/forklab/forklab/minds, desc: see docs/architecture.md}
            - &internal-minds {pkg: github.com/forklab/forklab/internal/minds, desc: see docs/architecture.md}
            - &variants {pkg: github.com/forklab/forklab/variants, desc: see docs/architecture.md}
            - &internal-variants {pkg: github.com/forklab/forklab/internal/variants, desc: see docs/architecture.md}
            - &scenarios {pkg: github.com/forklab/forklab/scenarios, desc: see docs/architecture.md}
            - &internal-scenarios {pkg: github.com/forklab/forklab/internal/scenarios, desc: see docs/architecture.md}
            - &runs {pkg: github.com/forklab/forklab/runs, desc: see docs/architecture.md}
            - &internal-runs {pkg: github.com/forklab/forklab/internal/runs, desc: see docs/architecture.md}
            - &harness {pkg: github.com/forklab/forklab/harness, desc: see docs/architecture.md}
            - &internal-harness {pkg: github.com/forklab/forklab/internal/harness, desc: see docs/architecture.md}
            - &analysis {pkg: github.com/forklab/forklab/analysis, desc: see docs/architecture.md}
            - &internal-analysis {pkg: github.com/forklab/forklab/internal/analysis, desc: see docs/architecture.md}
            - &reports {pkg: github.com/forklab/forklab/reports, desc: see docs/architecture.md}
            - &internal-reports {pkg: github.com/forklab/forklab/internal/reports, desc: see docs/architecture.md}
            - &internal-server {pkg: github.com/forklab/forklab/internal/server, desc: see docs/architecture.md}
            - &cmd {pkg: github.com/forklab/forklab/cmd, desc: see docs/architecture.md}
        recorder:
          files: ["${base-path}/{recorder,internal/recorder}/**", "!$test"]
          deny: [*minds, *internal-minds, *variants, *internal-variants, *scenarios, *internal-scenarios, *runs, *internal-runs, *harness, *internal-harness, *analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        minds:
          files: ["${base-path}/{minds,internal/minds}/**", "!$test"]
          deny: [*variants, *internal-variants, *scenarios, *internal-scenarios, *runs, *internal-runs, *harness, *internal-harness, *analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        variants:
          files: ["${base-path}/{variants,internal/variants}/**", "!$test"]
          deny: [*scenarios, *internal-scenarios, *runs, *internal-runs, *harness, *internal-harness, *analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        scenarios:
          files: ["${base-path}/{scenarios,internal/scenarios}/**", "!$test"]
          deny: [*runs, *internal-runs, *harness, *internal-harness, *analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        runs:
          files: ["${base-path}/{runs,internal/runs}/**", "!$test"]
          deny: [*harness, *internal-harness, *analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        harness:
          files: ["${base-path}/{harness,internal/harness}/**", "!$test"]
          deny: [*analysis, *internal-analysis, *reports, *internal-reports, *internal-server, *cmd]
        analysis:
          files: ["${base-path}/{analysis,internal/analysis}/**", "!$test"]
          deny: [*reports, *internal-reports, *internal-server, *cmd]
        reports:
          files: ["${base-path}/{reports,internal/reports}/**", "!$test"]
          deny: [*internal-server, *cmd]
        server:
          files: ["${base-path}/internal/server/**", "!$test"]
          deny: [*cmd]

        # Bans beyond that order.
        dispatch-is-for-harness-and-cmd:
          files: ["$all", "!${base-path}/{harness,internal/harness,cmd,internal/recorder/dispatch}/**", "!$test"]
          deny:
            - {pkg: github.com/forklab/forklab/internal/recorder/dispatch, desc: only harness and cmd make calls}
        testing-is-for-tests-and-benchmarks:
          files: ["$all", "!${base-path}/{internal/testing,scripts}/**", "!$test"]
          deny:
            - {pkg: github.com/forklab/forklab/internal/testing, desc: it must not be linked into the product}
        minds-stand-alone:
          files: ["${base-path}/minds/**", "!$test"]
          deny: [*recorder]
        variants-and-runs-stand-alone:
          files: ["${base-path}/{variants,runs}/**", "!$test"]
          deny: [*recorder, *minds, *variants, *scenarios]
        scenarios-know-no-kind-of-mind:
          files: ["${base-path}/scenarios/**", "!$test"]
          deny:
            - &kinds {pkg: github.com/forklab/forklab/minds/, desc: see docs/architecture.md}
            - *recorder
        analysis-reads-only-runs:
          files: ["${base-path}/{analysis,internal/analysis}/**", "!$test"]
          deny: [*recorder, *minds, *variants, *scenarios, *harness]
        reports-run-nothing:
          files: ["${base-path}/{reports,internal/reports}/**", "!$test"]
          deny: [*recorder, *kinds, *variants, *scenarios, *harness]
        server-knows-no-kind-of-mind:
          files: ["${base-path}/internal/server/**", "!$test"]
          deny: [*kinds]
        shared-packages-import-no-user:
          files: ["${base-path}/internal/**", "!${base-path}/internal/{analysis/gate,harness/scripts,reports/present,server}/**", "!$test"]
          deny:
            - {pkg: github.com/forklab/forklab/internal/reports/present, desc: see docs/architecture.md}
            - *kinds
            - *variants
            - *scenarios
            - *harness
            - *analysis
            - *reports
            - *internal-server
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
