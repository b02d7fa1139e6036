"""What an operator does to a run: pausing, approvals, rules, breakpoints and edits."""
