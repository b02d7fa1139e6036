import ast
import gc

from amph_tui.loading.python_source import parse_source


def test_a_parse_survives_code_that_parses_during_a_collection():
    def parse_too(phase, info):
        ast.parse("1")

    gc.callbacks.append(parse_too)
    try:
        module = parse_source("value = [1, 2]\n" * 10_000)
    finally:
        gc.callbacks.remove(parse_too)
    assert len(module.body) == 10_000 and gc.isenabled()
