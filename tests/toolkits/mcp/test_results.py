import base64
import json
import random

import pytest

from amph_tui.formats.images import count_images
from amph_tui.tools.spec import ToolError

DATA = {"rows": [{"city": "Tromsø", "code": "heron-41"}], "total": 1.0}
NOISE = random.Random(0).randbytes(3000)
PNG, WAV = (base64.b64encode(start + NOISE).decode() for start in (b"\x89PNG\r\n\x1a\n", b"RIFF"))
IMAGE = {"type": "image", "data": PNG, "mimeType": "image/png"}
LONG = "heron-41 " + "and so on " * 20


def text(said):
    return {"type": "text", "text": said}


@pytest.fixture
def shown(serving):
    async def call(content, data, **more):
        async with serving(
            tools={"t": {}}, results={"t": {"content": content, "structuredContent": data, **more}}
        ) as t:
            return await t[0]()

    return call


@pytest.mark.parametrize(
    ("content", "data"),
    [
        ([], DATA),
        ([text("Found 1 row.")], DATA),
        ([text(json.dumps(DATA | {"total": 1}, indent=2, sort_keys=True))], DATA),
        ([text(f"Found [one] row:\n```json\n{json.dumps(DATA)}\n```")], DATA),
        ([text("Found 1 row."), text(str(DATA))], DATA),
        ([text("heron-41")], {"result": "heron-41"}),
        ([text("heron-41"), text("7")], {"result": ["heron-41", 7]}),
        ([text(json.dumps(DATA["rows"]))], DATA),
        ([text("heron-41")], {"content": [text("heron-41")]}),
        ([text(LONG)], {"body": LONG, "path": "a.txt"}),
    ],
)
async def test_the_data_is_there_once(shown, content, data):
    result = await shown(content, data)
    assert result.count("heron-41") == 1 and all(part["text"] in result for part in content)
    assert all(key in result for key in {"total", "path"} & data.keys())


async def test_an_error_keeps_its_data(shown):
    with pytest.raises(ToolError, match=r"(?s)It failed.*heron-41"):
        await shown([text("It failed.")], DATA, isError=True)


@pytest.mark.parametrize(
    ("content", "data", "images"),
    [
        ([IMAGE], {"content": [IMAGE]}, 1),
        ([text("A chart."), IMAGE], {"chart": PNG}, 1),
        ([IMAGE], {"page": f"![chart](data:image/png;base64,{PNG})"}, 1),
        ([IMAGE], {"chart": base64.encodebytes(base64.b64decode(PNG)).decode()}, 1),
        ([IMAGE, text(json.dumps({"chart": PNG, "width": 640}).replace("/", "\\/"))], {"chart": PNG}, 1),
        ([text("A chart.")], {"charts": [f"data:image/png;base64,{PNG}"]}, 1),
        ([text(json.dumps({"chart": PNG, "width": 640}))], {"chart": PNG}, 1),
        ([{"type": "audio", "data": WAV, "mimeType": "audio/wav"}], {"sound": WAV}, 0),
        ([{"type": "resource", "resource": {"uri": "file:///a", "blob": WAV}}], {"file": WAV}, 0),
        ([], {"file": WAV}, 0),
    ],
)
async def test_base64_is_not_shown(shown, content, data, images):
    result = await shown(content, data | {"width": 640})
    assert len(result) < 300 and count_images(result) == images and result.count("640") == 1


async def test_what_only_looks_like_a_blob_is_kept(shown):
    data = {"next_cursor": WAV, "id": WAV[100:160], "hex": NOISE.hex(), "gene": "ACGTacgt" * 400}
    assert json.loads(await shown([], data)) == data
