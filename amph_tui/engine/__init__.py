"""How an agent thinks: the cycle, policies, phases and workflows."""
