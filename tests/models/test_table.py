from amph_tui.models.table import listed_model, models_of


def names(provider):
    return [model.name.partition("/")[2] for model in models_of(provider)]


def test_only_models_that_can_run_an_agent_today_are_offered(price_list):
    assert names("anthropic") == ["claude-sonnet-5-5", "claude-haiku-4-5"]
    assert names("openai") == ["gpt-5.4-mini", "gpt-5.6", "gpt-4o"]
    assert listed_model("claude-3-opus").is_retired
    assert listed_model("gpt-4o") == listed_model("openai/gpt-4o")


def test_a_retired_suggestion_gives_way_to_its_successor_or_a_lasting_model(price_list):
    price_list["gpt-5.4-mini"] |= {"deprecation_date": "2026-01-01", "successor_model": "gpt-4o"}
    assert names("openai") == ["gpt-4o", "gpt-5.6"]
    del price_list["gpt-5.4-mini"]
    assert names("openai") == ["gpt-5.6", "gpt-4o"]


def test_litellms_own_table_is_found():
    assert all(model.window and model.input_price for model in (models_of("openai")[0], models_of("anthropic")[0]))
