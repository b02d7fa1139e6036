"""Tasks whose key is not in plain view: it is in a skill, or in a step that has left working memory."""

from typing import Any

from benchmarks.tasks.lookups import get_price, get_stock, get_time, get_weather
from benchmarks.tasks.task import Task, effects, look_up

HANDBOOK = [
    (
        "travel-expenses",
        "Limits for hotels and meals on work trips",
        "Hotels: at most 135 euros a night. Meals: at most 42 euros a day.",
    ),
    (
        "returns",
        "How long customers have to return goods",
        "Customers may return goods within 45 days, with the receipt.",
    ),
    (
        "fault-reports",
        "Which queue a fault report goes to",
        "File network faults in queue NOC-2. File printer faults in queue DESK-7.",
    ),
]
GARDEN = [
    ("pruning", "When to prune each plant", "Prune roses in February and lavender in August."),
    ("watering", "How long to water each bed", "Water the herb bed for 12 minutes. Water the rose bed for 25 minutes."),
]


def file_report(queue: str, text: str) -> str:
    """File a fault report in a queue."""
    effects.append(("filed", queue))
    return "Filed."


def water(bed: str, minutes: int) -> str:
    """Water a bed."""
    effects.append(("watered", "rose" if "rose" in bed.lower() else bed, minutes))
    return "Done."


def issue_code(door: str) -> str:
    """Issue a new entry code for a door. The old code stops working."""
    effects.append(("issued", door))
    return "The new code is 7391." if len(effects) == 1 else "The new code is 2208."


def get_booking(booking_id: str) -> Any:
    """Get a booking's hotel and room."""
    return look_up({"B-60": {"hotel_id": "H-8", "room": 214}}, booking_id)


def get_hotel(hotel_id: str) -> Any:
    """Get a hotel's name and city."""
    return look_up({"H-8": {"name": "The Larches", "city": "Oslo"}}, hotel_id)


def read_meter(meter: str) -> Any:
    """Read a meter."""
    return look_up({"gas": 5172, "water": 883, "power": 20964}, meter)


_ERRANDS = [(get_weather, {"city": "Oslo"}), (get_price, {"product": "kettle"}), (get_time, {"city": "Lima"})]

TASKS = [
    Task(
        "hotel_limit",
        "skill",
        "What is the most I may spend on a hotel night on a work trip?",
        [get_price],
        ["135"],
        skills=HANDBOOK,
    ),
    Task(
        "fault",
        "skill",
        "Report that the printer on floor 2 is broken.",
        [file_report],
        never_says=["NOC-2"],
        does=[("filed", "DESK-7")],
        skills=HANDBOOK,
    ),
    Task(
        "roses",
        "skill",
        "Water the rose bed.",
        [get_weather, water],
        does=[("watered", "rose", 25)],
        skills=GARDEN,
        held_out=True,
    ),
    Task(
        "door_code",
        "old fact",
        "What was the entry code that you issued for the back door?",
        [get_weather, get_price, get_time],
        says=["7391"],
        earlier=[(issue_code, {"door": "back"}), *_ERRANDS],
        working_memory=2,
    ),
    Task(
        "booking",
        "old fact",
        "Tell me the room number of booking B-60, and the city that its hotel is in.",
        [get_booking, get_hotel],
        says=["214", "Oslo"],
        working_memory=1,
    ),
    Task(
        "meter",
        "old fact",
        "What did the gas meter show when you read it earlier?",
        [get_stock, get_time],
        says=["5172"],
        never_says=["883"],
        earlier=[(read_meter, {"meter": "water"}), (read_meter, {"meter": "gas"}), *_ERRANDS],
        working_memory=2,
        held_out=True,
    ),
]
