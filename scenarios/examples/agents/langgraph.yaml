# A LangGraph agent, snapshotted in the middle of a conversation and forked onto two models.
name: langgraph
hypothesis: Both models can use the tool's result and the turn before the fork.

mind: {command: [python3, langgraph_agent.py]}
snapshot: {from: langgraph.warmup.yaml}

models: models.yaml
llm_roles: {default: large}

cases:
  - {id: first, order: 417, city: Rotterdam}
  - {id: second, order: 902, city: Madrid}
stimuli:
  - say: Where is order {{order}}?
    expect:
      - {name: tracked, tool_called: {name: track_order, arguments: {number: "{{order}}"}}}
      - {name: answered, word: "{{city}}"}
  - say: What did I say that I bought?
    expect:
      - {name: remembered, contains: kettle}

variants:
  small: {llm_roles: {default: small}, models: {small: {params: {max_tokens: 32}}}}
  large: {models: {large: {params: {max_tokens: 32}}}}
