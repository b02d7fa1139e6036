"""Events, commands, the seam they pass through, and the state they fold into."""
