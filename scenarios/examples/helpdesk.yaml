# A simulated user: one model plays the same caller against each variant.
name: helpdesk
hypothesis: The desk tells a caller the right day only if it has been briefed.

config:
  system: You answer the phone at a community centre. Reply in one short sentence.
models:
  large:
    base_url: ${LARGE_URL:-http://127.0.0.1:8082/v1}
    model: smollm2-360m-instruct
    params: {temperature: 0, max_tokens: 32}
    price: {input: 0, output: 0}
llm_roles: {default: large, user: large}

cases:
  - {id: tennis, player: tennis player, club: tennis club, day: Tuesday}
  - {id: chess, player: chess player, club: chess club, day: Friday}
stimuli:
  - id: briefing
    observe: "The {{club}} meets on {{day}}."
  - converse:
      role: user
      system: You are a {{player}} who needs to know on which day the {{club}} meets. Start with "On which day".
      until: Thank
      max_turns: 2
    expect:
      - word: "{{day}}"

variants:
  briefed: {}
  unbriefed: {omit: [briefing]}
