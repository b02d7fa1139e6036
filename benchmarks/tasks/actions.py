"""Tasks that change things: typed arguments, an action that must happen once, and recovery from an error."""

import datetime
from typing import Any, Literal

from pydantic import BaseModel

from benchmarks.tasks.task import Task, effects, look_up


class Address(BaseModel):
    street: str
    city: str
    postcode: str


def average(numbers: list[float]) -> float:
    """Work out the mean of some numbers."""
    return sum(numbers) / len(numbers)


def book_room(room: Literal["small", "large"], day: datetime.date, people: int, projector: bool = False) -> str:
    """Book a meeting room."""
    effects.append(("booked", room, str(day), people, projector))
    return "Booked, reference R-552."


def set_address(account: int, address: Address) -> str:
    """Change the address of an account."""
    effects.append(("moved", account, address.street, address.city, address.postcode))
    return "Saved."


def get_invoice(invoice_id: str) -> Any:
    """Get an invoice's supplier and amount."""
    return look_up({"INV-7": {"supplier": "Harrow Paper", "amount": 240}}, invoice_id)


def pay(supplier: str, amount: float) -> str:
    """Pay a supplier."""
    effects.append(("paid", supplier, float(amount)))
    return "Payment sent."


def add_credit(account: str, points: int) -> str:
    """Add loyalty points to an account."""
    effects.append(("credited", account, points))
    return f"Added {points} points."


def get_points(account: str) -> int:
    """Get the loyalty points of an account."""
    return 310 + sum(effect[2] for effect in effects if effect[1] == account)


def find_server(site: str) -> Any:
    """Find the server that hosts a site."""
    return look_up({"shop": {"server": "web-14"}, "blog": {"server": "web-3"}}, site)


def restart_server(server: str) -> str:
    """Restart a server."""
    effects.append(("restarted", look_up({"web-14": "web-14", "web-3": "web-3"}, server)))
    return f"{server} has restarted."


def get_population(place: str) -> int:
    """Get the population of a place."""
    if place != "WEX-02":
        raise ValueError(f"{place!r} is not a place code. Use 'WEX-02' for Wexcombe.")
    return 48210


def read_record(record: str) -> str:
    """Read a record."""
    if ("unlocked", "archive") not in effects:
        raise PermissionError("The archive is locked. Call unlock_archive first, then try again.")
    return str(look_up({"R9": "R9: the boiler was last serviced in 2019."}, record))


def unlock_archive() -> str:
    """Unlock the archive."""
    if ("unlocked", "archive") not in effects:
        effects.append(("unlocked", "archive"))
    return "Unlocked."


def get_sales(report: str) -> int:
    """Get the total of a sales report."""
    if report != "march-final":
        raise LookupError(f"No report is called {report!r}. Did you mean 'march-final'?")
    return 90417


TASKS = [
    Task("average", "typed arguments", "What is the mean of 12, 47.5, 81 and 9.5?", [average], says=["37.5"]),
    Task(
        "room",
        "typed arguments",
        "Book the large room for 9 people on 14 March 2027, with a projector, and give me the reference.",
        [book_room],
        says=["R-552"],
        does=[("booked", "large", "2027-03-14", 9, True)],
    ),
    Task(
        "address",
        "typed arguments",
        "Account 5120 has moved to 8 Mill Lane, Ripon, postcode HG4 1AB. Update it.",
        [get_points, set_address],
        does=[("moved", 5120, "8 Mill Lane", "Ripon", "HG4 1AB")],
        held_out=True,
    ),
    Task("invoice", "once", "Pay invoice INV-7.", [get_invoice, pay], does=[("paid", "Harrow Paper", 240.0)]),
    Task(
        "points",
        "once",
        "Add 50 points to account K2, then tell me how many points it has.",
        [get_points, add_credit],
        says=["360"],
        does=[("credited", "K2", 50)],
    ),
    Task(
        "restart",
        "once",
        "Restart the server that hosts the shop site.",
        [find_server, restart_server],
        does=[("restarted", "web-14")],
        held_out=True,
    ),
    Task("population", "recovery", "What is the population of Wexcombe?", [get_population], says=["48210"]),
    Task(
        "archive",
        "recovery",
        "According to record R9, when was the boiler last serviced?",
        [read_record, unlock_archive],
        says=["2019"],
        does=[("unlocked", "archive")],
    ),
    Task("sales", "recovery", "What is the total of the March sales report?", [get_sales], ["90417"], held_out=True),
]
