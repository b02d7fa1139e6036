def used(before: int, after: int, digits: int = 6) -> int:
    return (after - before) % int(10**digits)
