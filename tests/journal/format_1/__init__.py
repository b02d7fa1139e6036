"""A store and an export as format 1 wrote them. Every later release must read them: never make them again."""
