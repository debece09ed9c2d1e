tried_with: gemini-cli 0.72.0
install: npm install --global @google/gemini-cli@0.72.0
# The space keeps a task that starts with a slash from being one of its commands.
run: [gemini, "--model={{model}}", --yolo, "--prompt= {{text}}"]
continue: [gemini, "--model={{model}}", --yolo, --resume=latest, "--prompt= {{text}}"]
env:
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_CLI_NO_RELAUNCH: "true"
home:
  # The two excluded tools use hosted ones, which cannot be translated for another API.
  # Its prompt lists skills in the order that it happens to find them, which would make replays miss.
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "privacy": {"usageStatisticsEnabled": false},
      "skills": {"disabled": ["antigravity-support", "skill-creator"]},
      "telemetry": {"enabled": false},
      "tools": {"exclude": ["google_web_search", "web_fetch"]}
    }
ignore: [tool_results, dates]
