import math


def height(low: float, high: float, hours_after_low: float) -> float:
    return low + (high - low) * (1 - math.cos(math.pi * hours_after_low / 6.21)) / 2
