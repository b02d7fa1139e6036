"""One litellm call after another, and nothing else."""

import asyncio
import itertools
import os

from benchmarks import workload


async def main() -> None:
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION")
    import litellm

    for step in itertools.count():
        await litellm.acompletion(
            model="openai/ledger",
            api_base=os.environ[workload.SERVER],
            api_key="none",
            messages=[{"role": "user", "content": workload.GOAL}],
            response_format={"type": "json_object"},
        )
        workload.wait_for_referee(step)


if __name__ == "__main__":
    asyncio.run(main())
