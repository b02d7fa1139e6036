import pytest

from amph_tui.fleet.goals import read_goals
from amph_tui.formats.user_files import UserFileError


@pytest.fixture
def read(tmp_path):
    def read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return [(goal.text, goal.fields) for goal in read_goals(tmp_path / name)]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("goals.csv", 'Goal , city\r\n"Café, then\r\nhome",Oslo\r\n,\r\nRest,\r\n'),
        ("goals.CSV", 'goal;city;\r\n"Café, then\r\nhome"; Oslo ;\r\nRest'),
        ("goals.csv", 'sep=|\r\ngoal|city\r\n"Café, then\nhome"|Oslo\r\nRest'),
        ("goals.tsv", 'goal\tcity\n"Café, then\nhome"\tOslo\nRest\t\n'),
        ("goals.jsonl", '{"goal": "Café, then\\nhome", "city": "Oslo"} \r\n# next\r\n"Rest"'),
        ("goals.json", '[{"goal": "Café, then\\nhome", "city": "Oslo"},\n "Rest"]'),
        ("goals", '{"goal": "Café, then\\nhome", "city": "Oslo"}\n{"goal": "Rest"}\n'),
    ],
)
def test_tables_and_json_load_as_people_save_them(read, name, text, encoding):
    assert read(name, text, encoding) == [("Café, then\nhome", {"city": "Oslo"}), ("Rest", {})]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("goal,shares\nOne,2\nTwo,3\nTotal,5", 2),
        ("goal\nOne\nSubtotal\nTwo\nGRAND TOTAL:", 2),
        ("firm,goal,shares\nAlder,One,2\nTotal,,2", 1),
        ("firm,shares\nAlder,2\nBrix,3.5\nTotal,5.5", 2),
        ("firm,shares\nAlder,2\nBrix,3\nTotal,9", 3),
        ("goal,firm\nOne,Alder\nTwo,Total\nTotal the invoices,Brix", 3),
    ],
)
def test_a_row_of_totals_is_left_out_with_a_word(read, capsys, text, kept):
    assert len(read("goals.csv", text)) == kept
    assert capsys.readouterr().out.count("a row of totals") == text.count("\n") - kept


def test_a_line_of_text_is_one_goal_whatever_is_in_it(read):
    assert read("goals.txt", " {a}, b \r\n\r\n# c\u2028d") == [("{a}, b", {}), ("# c\u2028d", {})]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("goals.txt", "\n \n", "no goals"),
        ("goals.csv", "goal\n", "no goals"),
        ("goals.csv", "goal\nOne\nTwo, and three\n", ":3: cell 2 is in a column with no name"),
        ("goals.csv", 'goal\nOne\n"Two\nThree\n', ":3: this row's quotes"),
        ("goals.csv", "goal,city\n,Oslo\n", ":2: this row's goal is blank"),
        ("goals.csv", "goal,city,city\n", ":1: two columns"),
        ("goals.jsonl", '"One"\n{"goal": \n', ":2: "),
        ("goals.jsonl", '"One"\n[1]\n', ":2: write a goal"),
        ("goals.jsonl", '{"goal": 7}', ":1: `goal` must be text"),
        ("goals.txt", "x\n" * 20_001, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_line(read, name, text, message):
    with pytest.raises(UserFileError, match=message):
        read(name, text)
