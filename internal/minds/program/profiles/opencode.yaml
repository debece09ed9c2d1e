tried_with: opencode 1.19.5
install: npm install --global opencode-ai@1.19.5
run: [opencode, run, "--model=forklab/{{model}}", --title=task]
continue: [opencode, run, "--model=forklab/{{model}}", --continue]
# It would put quotes round an argument, and escape those in it.
stdin: "{{text}}"
env:
  OPENCODE_CONFIG_CONTENT: |
    {
      "provider": {"forklab": {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": "{{url}}/v1", "apiKey": "{{key}}"},
        "models": {"{{model}}": {}}
      }},
      "enabled_providers": ["forklab"],
      "permission": {"edit": "allow", "bash": "allow", "external_directory": "allow"},
      "snapshot": false
    }
  OPENCODE_PURE: "1"
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
ignore: [tool_results, dates]
