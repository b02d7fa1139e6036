import pytest

from amph_tui.models.base import Message, ModelError, ModelReply, ModelRequest
from amph_tui.models.scripted import ScriptedLLM


async def test_serves_each_kind_of_reply_in_order_then_says_it_ran_out():
    cut = ModelReply("{", cut_off=True)
    llm = ScriptedLLM(["one", {"word": "日本"}, cut, KeyError("boom")])
    first = await llm.achat("12345678")
    assert (first.text, first.usage.input_tokens, first.usage.cost, first.usage.tokens_estimated) == ("one", 2, 0, True)
    assert (await llm.achat("b")).text == '{"word": "日本"}'
    assert (await llm.achat("c")).cut_off
    with pytest.raises(KeyError):
        await llm.achat("d")
    with pytest.raises(ModelError, match="reply 5 but has 4"):
        await llm.achat("e")
    assert [request.text for request in llm.requests] == ["12345678", "b", "c", "d", "e"]


async def test_a_function_may_be_sync_or_async():
    async def shout(request):
        return request.text.upper()

    assert (await ScriptedLLM(shout).achat("hi")).text == "HI"
    llm = ScriptedLLM(lambda request: request.text * 2, keep_requests=False)
    assert (await llm.achat("hi")).text == "hihi"
    assert llm.requests == []


@pytest.mark.parametrize(("delay", "pieces"), [(0, [" a  b\nc"]), (1e-6, [" ", "a  ", "b\n", "c"])])
async def test_streams_words_only_with_a_delay(listener, delay, pieces):
    await ScriptedLLM([" a  b\nc"], delay=delay).complete(ModelRequest([Message(content="x")]), listener)
    assert listener.pieces == pieces


def test_a_bare_text_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="list of replies"):
        ScriptedLLM("hello")
