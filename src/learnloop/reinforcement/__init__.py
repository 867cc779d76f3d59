"""Acting for reward: policies from logs, bandits, planning, agents and games."""
