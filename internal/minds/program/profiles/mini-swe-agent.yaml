tried_with: mini-swe-agent 2.4.6
install: pip install mini-swe-agent==2.4.6
run: [mini, "--model=openai/{{model}}", "--task={{text}}", --yolo, --exit-immediately]
env:
  MSWEA_CONFIGURED: "true"
  MSWEA_SILENT_STARTUP: "1"
  MSWEA_COST_TRACKING: ignore_errors
  # The recorder retries what can succeed. mini would repeat a rejected request for minutes.
  MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT: "1"
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
# The kernel's version.
masks: ["<system_information>[^<]*</system_information>"]
ignore: [tool_results, dates]
