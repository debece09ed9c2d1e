# Both need OPENAI_API_KEY, in the environment or in a file .env beside this one. Any model that
# can call tools will do, as in `anthropic/MODEL-ID` or `{base_url: URL, model: MODEL-ID}`.
small: openai/gpt-5.6-luna
large: openai/gpt-5.6-sol
