version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - unconvert
  settings:
    # The table of imports in docs/architecture.md.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["**/variants/*.go", "**/recorder/**", "**/runs/*.go", "!$test"]
          deny: &others
            - {pkg: github.com/forklab/forklab, desc: docs/architecture.md has no such import}
            - {pkg: github.com/forklab/forklab/internal/present, desc: presenting comes last}
            - {pkg: github.com/forklab/forklab/internal/server, desc: only commands start the server}
          allow:
            - github.com/forklab/forklab/internal/
        minds:
          list-mode: lax
          files: ["**/minds/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/minds
        scenarios:
          list-mode: lax
          files: ["**/scenarios/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/minds$
            - github.com/forklab/forklab/variants
        analysis:
          list-mode: lax
          files: ["**/analysis/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/analysis
            - github.com/forklab/forklab/runs
        harness:
          list-mode: lax
          files: ["**/harness/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/harness
            - github.com/forklab/forklab/minds
            - github.com/forklab/forklab/recorder
            - github.com/forklab/forklab/runs
            - github.com/forklab/forklab/scenarios
            - github.com/forklab/forklab/variants
        reports:
          list-mode: lax
          files: ["**/reports/*.go", "**/internal/present/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/internal/present$
            - github.com/forklab/forklab/analysis
            - github.com/forklab/forklab/minds$
            - github.com/forklab/forklab/runs
        server:
          list-mode: lax
          files: ["**/internal/server/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/internal/present$
            - github.com/forklab/forklab/analysis
            - github.com/forklab/forklab/harness$
            - github.com/forklab/forklab/minds$
            - github.com/forklab/forklab/runs
            - github.com/forklab/forklab/scenarios$
        shared:
          list-mode: lax
          files: ["${base-path}/internal/**", "!**/internal/present/**", "!**/internal/server/**", "!$test"]
          deny: *others
          allow:
            - github.com/forklab/forklab/internal/
            - github.com/forklab/forklab/minds$
            - github.com/forklab/forklab/runs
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
