# The same evening, without each of its observations in turn. No model is called.
hypothesis: The mind expects the second outage only if it saw the heater start before the first.
mind: cognitive
protocol: counterfactual

stimuli:
  - {id: weather, observe: The sky is clear.}
  - wait: 1h
  - {id: heater, observe: The heater started.}
  - wait: 5m
  - {id: outage, observe: There is a power outage.}
  - wait: 2h
  - observe: The heater started.
    expect:
      - event: {type: prediction_created, contains: outage}
