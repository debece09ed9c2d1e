"""The benchmark's workload in Inspect: python inspect_task.py BASE_URL CALLS_IN_FLIGHT"""

import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate


def main(base_url: str, in_flight: int) -> None:
    config = GenerateConfig(max_connections=in_flight // 2)
    # Each model has its own service name, so that each gets its own half of the connections.
    models = [
        get_model(f"openai-api/{name}/{name}", base_url=base_url, api_key=name, config=config)
        for name in ("a", "b")
    ]
    task = inspect_ai.Task(
        dataset=csv_dataset("cases.csv", FieldSpec(input="question", target="answer")),
        solver=generate(cache=True),
        scorer=includes(),
    )
    for log in inspect_ai.eval(task, model=models, max_tasks=2, display="none", log_realtime=False):
        if log.results is None or log.results.scores[0].metrics["accuracy"].value != 1:
            sys.exit(f"not every case passed: {log.error}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
