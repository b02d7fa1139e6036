"""What an agent knows: exposures, history tiers, skills and tool specs."""
