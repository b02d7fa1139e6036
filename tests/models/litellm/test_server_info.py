import pytest

from amph_tui.models.llm import LLM


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/v1/models": {"data": [{"id": "x", "max_model_len": 1}, {"id": "m", "max_model_len": 4096}]}}, 4096),
        (
            {
                "/v1/models": {"data": [{"id": "file.gguf", "owned_by": "llamacpp"}]},
                "/props": {"default_generation_settings": {"n_ctx": 2048}},
            },
            2048,
        ),
        ({"/v1/models": {"data": ["odd"]}}, None),
        ({}, None),
    ],
)
async def test_the_window_is_what_the_server_says(serve, listener, pages, window):
    llm = LLM("m", api_base=serve(pages=pages).url)
    await llm.prepare(listener)
    assert llm.window == window
