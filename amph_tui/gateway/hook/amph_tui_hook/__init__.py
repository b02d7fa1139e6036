"""Reports a wrapped program's tool results to the gateway, and takes the recorded ones in a replay."""
