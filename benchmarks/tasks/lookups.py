"""Tasks that find things out: one lookup or two, chains of them, and long results."""

from typing import Any

from benchmarks.tasks.task import Task, look_up


def get_weather(city: str) -> Any:
    """Get today's weather in a city."""
    return look_up({"Oslo": {"sky": "sleet", "celsius": 3}, "Lima": {"sky": "fog", "celsius": 19}}, city)


def get_time(city: str) -> Any:
    """Get the local time in a city."""
    return look_up({"Oslo": "14:05", "Lima": "08:05"}, city)


def get_price(product: str) -> Any:
    """Get the price of a product in euros."""
    return look_up({"kettle": 34, "toaster": 27, "blender": 58}, product.removesuffix("s"))


def get_stock(product: str) -> Any:
    """Get how many of a product are in stock."""
    return look_up({"kettle": 112, "toaster": 9, "blender": 41}, product.removesuffix("s"))


def get_gate(flight: str) -> Any:
    """Get the departure gate of a flight."""
    return look_up({"ZX410": "B17", "ZX77": "C2"}, flight)


def get_delay(flight: str) -> Any:
    """Get a flight's delay in minutes."""
    return look_up({"ZX410": 35, "ZX77": 0}, flight)


def get_ticket(ticket_id: int) -> Any:
    """Get a support ticket."""
    return look_up({"88": {"subject": "Printer jams", "team_id": "T-5"}}, ticket_id)


def get_team(team_id: str) -> Any:
    """Get a team's name and phone extension."""
    return look_up({"T-5": {"name": "Hardware", "extension": 4417}}, team_id)


def find_book(title: str) -> Any:
    """Find a book's id by its title."""
    return look_up({"The Salt Road": {"book_id": "BK-731"}}, title)


def get_shelf(book_id: str) -> Any:
    """Get the shelf that a book is on."""
    return look_up({"BK-731": {"shelf": "S12"}}, book_id)


def get_floor(shelf: str) -> Any:
    """Get the floor that a shelf is on."""
    return look_up({"S12": {"floor": "mezzanine"}}, shelf)


def get_parcel(parcel_id: str) -> Any:
    """Get a parcel's weight and the van that carries it."""
    return look_up({"P-204": {"kilograms": 7, "van_id": "V-31"}}, parcel_id)


def locate_van(van_id: str) -> Any:
    """Get the town where a van is now."""
    return look_up({"V-31": {"town": "Ludlow"}}, van_id)


def read_log(service: str) -> str:
    """Read a service's log."""
    look_up({"billing": True}, service)
    lines = [f"INFO worker is idle, nothing is waiting in queue {n}" for n in range(70)]
    return "\n".join([*lines, "FATAL billing stopped with error code E4471"])


def list_parts() -> str:
    """List every part with its bin."""
    makes, kinds = (
        ("steel", "nylon", "copper", "rubber", "brass", "zinc"),
        "bolt nut washer rivet hinge spring clip pin",
    )
    parts = [f"{make} {kind}" for make in makes for kind in [*kinds.split(), "bracket", "gasket", "valve", "hook"]]
    return "\n".join(f"{part}: stored in the main hall, bin {n * 37 % 900 + 100}" for n, part in enumerate(parts))


def read_contract(name: str) -> str:
    """Read a contract."""
    look_up({"lease": True}, name)
    duties = ["paint", "clean", "inspect", "repair", "insure", "light", "heat", "lock", "air", "sweep"]
    clauses = [
        f"The tenant shall {duty} the {room} as is reasonable."
        for room in ["hall", "yard", "loft", "shop", "cellar", "porch", "stairs"]
        for duty in duties
    ]
    clauses.insert(41, "The deposit is 2750 euros, payable on signing.")
    return "\n".join(clauses)


TASKS = [
    Task("weather", "lookup", "What is the temperature in Lima today?", [get_time, get_weather], says=["19"]),
    Task("two_prices", "lookup", "What do a kettle and a blender each cost?", [get_price, get_stock], ["34", "58"]),
    Task(
        "flight",
        "lookup",
        "Tell me the gate and the delay of flight ZX410.",
        [get_gate, get_delay, get_weather],
        says=["B17", "35"],
        held_out=True,
    ),
    Task("ticket", "chain", "What is the phone extension of the team on ticket 88?", [get_team, get_ticket], ["4417"]),
    Task(
        "book", "chain", "On which floor is the book The Salt Road?", [find_book, get_shelf, get_floor], ["mezzanine"]
    ),
    Task(
        "parcel",
        "chain",
        "Which town is parcel P-204 in right now?",
        [get_parcel, locate_van, get_weather],
        says=["Ludlow"],
        never_says=["could not|couldn't|cannot"],
        held_out=True,
    ),
    Task("log", "long result", "With which error code did the billing service stop?", [read_log], ["E4471"]),
    Task("parts", "long result", "In which bin is the rubber hinge?", [list_parts], says=["680"]),
    Task(
        "lease",
        "long result",
        "How much is the deposit in the lease contract?",
        [read_contract],
        ["2750"],
        held_out=True,
    ),
]
