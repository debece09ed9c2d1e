tried_with: codex 0.177.3
install: npm install --global @openai/codex@0.177.3
run: [codex, exec, --skip-git-repo-check, "--model={{model}}", "-"]
continue: [codex, exec, resume, --last, --skip-git-repo-check, "--model={{model}}", "-"]
stdin: "{{text}}"
home:
  .codex/config.toml: |
    model_provider = "forklab"
    approval_policy = "never"
    # Its own sandbox cannot start inside another, and it would then do nothing and exit with 0.
    sandbox_mode = "danger-full-access"
    # A hosted tool cannot be translated for another API.
    web_search = "disabled"
    check_for_update_on_startup = false
    allow_login_shell = false
    analytics.enabled = false
    feedback.enabled = false
    otel.metrics_exporter = "none"

    [features]
    plugins = false
    apps = false
    # It would put the random ids of running commands between the messages.
    command_sessions_world_state = false
    daemon_auto_start = false
    unbounded_connection_retries = false

    [model_providers.forklab]
    name = "forklab"
    base_url = "{{url}}/v1"
    env_key = "OPENAI_API_KEY"
    wire_api = "responses"
    request_max_retries = 0
    stream_max_retries = 0
masks:
  - $.client_metadata
  - $.prompt_cache_key
  - $.input[*].id
  - <timezone>[^<]*</timezone>
ignore: [tool_results, dates]
