tried_with: mini-swe-agent 2.4.6
install: pip install mini-swe-agent
run: [mini, "--model=openai/{{model}}", "--task={{text}}", --yolo, --exit-immediately]
env:
  MSWEA_CONFIGURED: "true"
  MSWEA_SILENT_STARTUP: "1"
  MSWEA_COST_TRACKING: ignore_errors
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
ignore: [tool_results, dates]
