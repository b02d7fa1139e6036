"""Converting between a history's `Step` and the `StepData` that events carry."""

from amph_tui.context.data import ActionResult, ActionStepResult, Step
from amph_tui.formats.values import to_json_or_text
from amph_tui.protocol.records import ResultData, StepData


def step_data(step: Step) -> StepData:
    data = StepData(content=step.content, metadata=to_json_or_text(step.metadata), status=to_json_or_text(step.status))
    if not isinstance(step.result, ActionResult):
        data.result = to_json_or_text(step.result)
        return data
    data.calls = [
        ResultData(
            call=call.tool_id or "",
            tool=call.tool_name,
            arguments=to_json_or_text(call.tool_arguments),
            success=call.success,
            result=to_json_or_text(call.tool_result),
            error=call.error,
        )
        for call in step.result.results
    ]
    return data


def step_from(data: StepData) -> Step:
    calls = [
        ActionStepResult(
            tool_id=call.call,
            tool_name=call.tool,
            tool_arguments=call.arguments,
            tool_result=call.result,
            success=call.success,
            error=call.error,
        )
        for call in data.calls or ()
    ]
    result = data.result if data.calls is None else ActionResult(results=calls)
    return Step(content=data.content, result=result, metadata=data.metadata, status=data.status)
