"""What the operator does to the run in view: pause it, decide its calls, resume it and leave it."""
