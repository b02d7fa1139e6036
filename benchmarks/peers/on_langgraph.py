"""The workload on LangGraph's ready agent, with its SQLite checkpointer."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver

from benchmarks import workload


def main() -> None:
    model = ChatOpenAI(model="ledger", base_url=os.environ[workload.SERVER], api_key="none")
    with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
        agent = create_agent(model, [workload.look_up], system_prompt=workload.INSTRUCTIONS, checkpointer=saver)
        settings = {"configurable": {"thread_id": "audit"}, "recursion_limit": workload.STEP_LIMIT}
        agent.invoke({"messages": [("user", workload.GOAL)]}, settings)


if __name__ == "__main__":
    main()
