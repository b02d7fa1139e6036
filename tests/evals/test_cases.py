import csv

import pytest

from amph_tui.client import RunClient
from amph_tui.evals.cases import read_cases
from amph_tui.fleet.agents import FleetAgent
from amph_tui.formats.user_files import UserFileError
from amph_tui.protocol.trials import Expectations


@pytest.fixture
def read(desk):
    agent = FleetAgent(RunClient(desk.folder), "team.py")

    def read(name, data):
        (desk.folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_cases(desk.folder / name, agent, lambda text: None, None)

    return read


TABLE = (
    "Goal,Depth,Expected,Must call,must-not-call,Expected.Tags\r\n"
    'Go,2,"[""é"", ""b""]","price, analyst",pay*,"[""x""]"\r\n'
)
LINE = '{"goal": "Go", "depth": 2, "expected": ["é", "b"], "must_call": ["price", "analyst"], "must_not_call": "pay*", '


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", TABLE),
        ("a.csv", TABLE.encode("utf-8-sig")),
        ("a.txt", "\r\n".join(map("\t".join, csv.reader(TABLE.splitlines()))).encode("utf-16")),
        ("a.jsonl", LINE + '"expected_fields": {"tags": ["x"]}}'),
        ("a.json", f'[{LINE}"expected.tags": ["x"]}},]'),
    ],
)
def test_a_case_is_the_same_in_every_form(read, name, data):
    (row,) = read(name, data)
    assert (row.goal, row.case.name) == ("Go", "depth=2 Go")
    assert row.case.expects == Expectations(
        expected=["é", "b"], expected_fields={"tags": ["x"]}, must_call=["price", "analyst"], must_not_call=["pay*"]
    )


def test_numbers_are_expected_as_text_and_rows_that_are_alike_stay_apart(read):
    first, second = read("a.jsonl", '{"goal": "Go", "expected": 0, "level": 1}\n{"goal": "Go", "expected.depth": 3}')
    assert (first.case.expects.expected, first.case.carried) == (["0"], {"level": 1})
    assert (second.case.name, second.case.expects.expected_fields) == ("Go (2)", {"depth": 3})


@pytest.mark.parametrize(
    ("row", "says"),
    [
        ('"expect": "x"', "Did you mean 'expected'"),
        ('"Expected answer": "x"', "Did you mean 'expected"),
        ('"mustcall": "x"', "Did you mean 'must_call'"),
        ('"expected": {"verdict": "buy"}', "use expected_fields"),
        ('"expected.verdct": "buy"', "Did you mean 'verdict'"),
        ('"expected.depth": "deep"', "depth could never be"),
        ('"expected_pattern": "("', "no regular expression"),
        ('"expected": "a", "Expected": "b"', "two columns give expected"),
        ('"case": "first"', "two cases are called"),
    ],
)
def test_a_faulty_row_is_refused_with_its_line(read, row, says):
    with pytest.raises(UserFileError, match=says) as refused:
        read("a.jsonl", f'{{"case": "first", "goal": "Fine"}}\n{{"goal": "Go", {row}}}')
    assert refused.value.line == 2
