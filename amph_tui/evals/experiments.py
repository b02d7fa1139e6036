"""Experiments: forks of one run from one step, half of them with an edit and half without."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from amph_tui.config.options import LaunchError, RunOptions
from amph_tui.evals.cases import json_or_text
from amph_tui.evals.submitting import (
    Plan,
    Warn,
    new_eval_id,
    one_at_a_time_if_local,
    refuse_too_many,
    require_room,
    trial_template,
    warn_of_unknown_tools,
)
from amph_tui.fleet import background, batches
from amph_tui.fleet.cleanup import Cleanup
from amph_tui.fleet.job_spec import JobSpec
from amph_tui.fleet.jobs import Batch
from amph_tui.formats.display import counted, dollars
from amph_tui.formats.values import suggest
from amph_tui.protocol import events as ev
from amph_tui.protocol.commands import Change
from amph_tui.protocol.paths import FieldPath, InstructionsPath, NotePath, parse_path
from amph_tui.protocol.stored_names import TRIAL_EDIT
from amph_tui.protocol.trials import Case, Expectations, ForkPoint, Trial
from amph_tui.sessions import terminal
from amph_tui.sessions.children import exempt_from_cleanup
from amph_tui.sessions.origin import Origin
from amph_tui.sessions.source_watch import SourceWatch
from amph_tui.state.forking import fork_events, tools_run_since
from amph_tui.state.reruns import what_runs_again
from amph_tui.state.run_state import RunState
from amph_tui.state.way_on import tally

if TYPE_CHECKING:
    from amph_tui.sessions.local_run import LocalRun
    from amph_tui.sessions.sessions import Sessions

WITHOUT, WITH = "without the edit", "with the edit"
_NO_TOOL_RAN = "No tool ran after that, though a fork may call one."


@dataclass(frozen=True)
class Fix:
    """What the forks on one side get."""

    changes: Sequence[Change] = ()
    model: str | None = None
    base_url: str | None = None
    agent: str | None = None


@dataclass
class Experiment:
    """The constructor reads the whole run, and raises `LaunchError`."""

    sessions: Sessions
    parent: str
    at: int
    ran_since: Counter[str] = field(init=False)
    unit: str | None = field(init=False, default=None)
    """The top agent's unit that thought first from that step on."""
    instructions: str = field(init=False, default="")

    def __post_init__(self) -> None:
        events = self.sessions.store.events(self.parent)
        try:
            self.kept = RunState.of(fork_events(events, self.at, self.parent)[:-1])
        except ValueError as error:
            raise LaunchError(str(error)) from None
        self.whole = state = RunState()
        for event in events:
            state.apply(event)
            is_ours = event.seq > self.kept.seq and not state.context_at(event.place)
            if self.unit is None and is_ours and isinstance(event, ev.ModelRequested) and event.purpose == "think":
                unit = state.unit_at(event.place)
                self.unit = unit.name if unit else "" if state.is_wrapped else None
                self.instructions = state.contexts[0].instructions
        self.ran_since = tools_run_since(state, self.at)
        self.trial = Origin.of(state.origin).trial

    def change(self, path: str, value: Any) -> Change:
        """`note` and `instructions` are short for their paths, unless the context has a field of that name."""
        fields = self.whole.contexts[0].fields
        if path == "note" and path not in fields:
            return self.note(value)
        if (path == "instructions" and path not in fields) or parse_path(path) == InstructionsPath():
            if self.unit is None:
                raise LaunchError(f"No unit thought from step {self.at} on. Name one: worker.instructions.UNIT")
            return Change(field=str(InstructionsPath(self.unit)), value=value)
        return Change(field=path, value=value)

    def note(self, text: str) -> Change:
        return Change(field=str(NotePath(sum(len(edit.event.changes) for edit in self.whole.edits))), value=text)

    def takes_text(self, path: str) -> bool:
        """Whether what is typed for this path is meant as text, even if it could be read as JSON."""
        if isinstance(parsed := parse_path(path), FieldPath):
            return isinstance(self.whole.contexts[0].fields.get(path, ""), str)
        return isinstance(parsed, InstructionsPath | NotePath) or path.endswith(("content", "description", "summary"))

    def forecast(self, repeat: int) -> list[str]:
        """What to know before agreeing: which tools may run again, and what it may cost."""
        forks, whole, kept = 2 * repeat, self.whole.spending, self.kept.spending
        tools = f"Each may run these again: {tally(self.ran_since)}." if self.ran_since else _NO_TOOL_RAN
        lines = [f"{counted(forks, 'fork')} of {self.parent} from step {self.at}. {tools}", *self._cautions()]
        then = "as it is now" if self.whole.origin.get("no_checkpoints") else "as it was then"
        lines.append(f"Each gets a copy of the workspace {then}. All else that tools do is real.")
        if whole.tokens == kept.tokens:
            return [*lines, "The run asked no model after that step, so there is nothing to estimate the cost from."]
        cost = dollars(forks * (whole.cost - kept.cost), "≥" if whole.cost_unknown else "")
        return [*lines, f"If each goes as that run did: {forks * (whole.tokens - kept.tokens):,} tokens, {cost}."]

    def _cautions(self) -> Iterator[str]:
        if held := Counter(call.tool for call in self.whole.held):
            yield f"The run was about to call {tally(held)}."
        if self.trial and self.trial.variant == WITH:
            yield "The run is itself a fork with an experiment's edit, which both sides may keep."
        if files := SourceWatch().changed(self.whole.origin):
            yield f"{', '.join(files)} changed after that run. Both sides use the source as it is now."

    def check(self, fix: Fix, expects: Expectations, plan: Plan) -> None:
        """What can be refused without loading the agent."""
        if not (fix.changes or fix.model or fix.agent):
            raise LaunchError("Give the edit to test: --edit, --note, --model or --agent.")
        if expects == Expectations() and not plan.scorers and self.trial is None:
            raise LaunchError("Say what counts as a pass, such as a text that the answer must contain.")
        if self.sessions.store.info(self.parent).imported:
            raise LaunchError(f"This run was imported. Fork it once, as your own: amph-tui fork {self.parent} --at N")
        if again := what_runs_again(self.kept):
            raise LaunchError("Each fork starts the program again, which an experiment must not do here.", again)
        known = self.whole.contexts[0].fields
        for name in expects.expected_fields.keys() - known.keys():
            raise LaunchError(f"The agent has no field {name!r}.{suggest(name, known)}")
        refuse_too_many(2 * plan.repeat)

    def start(self, fix: Fix, expects: Expectations, options: RunOptions, plan: Plan) -> tuple[str, list[str]]:
        """Submit it, and have it run in the background. Returns its id, and any warnings."""
        warnings: list[str] = []
        with terminal.keeping_log():
            batch = self.submit(fix, expects, options, plan, warnings.append)
        with exempt_from_cleanup():
            background.start_fleet_worker(self.sessions, batch.id, takes_queued=True)
        return batch.id, warnings

    def submit(self, fix: Fix, expects: Expectations, options: RunOptions, plan: Plan, warn: Warn = print) -> Batch:
        """With no expectations and no scorers, those of the run's own case are used."""
        self.check(fix, expects, plan)
        template, sessions = self._template(expects, options, plan), self.sessions
        options = replace(options)
        # A run's own budgets count the steps that a fork has copied.
        if options.max_cost is not None:
            options.max_cost += self.kept.spending.cost
        if options.max_tokens is not None:
            options.max_tokens += self.kept.spending.tokens

        def arm(variant: str, fix: Fix) -> RunOptions:
            trial = template.model_copy(update={"variant": variant, "changes": list(fix.changes)})
            as_json = trial.model_dump(mode="json", exclude_defaults=True)
            return replace(options, agent=fix.agent, model=fix.model, base_url=fix.base_url, trial=as_json)

        arms, limits = [arm(WITHOUT, Fix()), arm(WITH, fix)], plan.limits
        for each in arms:
            link = self._try_fork(each)
            limits = one_at_a_time_if_local(link, limits)
        warn_of_unknown_tools(link, [template.case], warn)
        if link.config.works_on_files:
            require_room(Origin.of(self.whole.origin).workspace_path, 2 * plan.repeat)
        batch = batches.new_batch(new_eval_id(sessions), None, limits, own_fleet_worker=True)
        specs = [JobSpec.of(sessions, each) for _ in range(plan.repeat) for each in arms]
        batches.queue(sessions, batch, specs, self.whole.title_of(0), self.whole.goal)
        return batch

    def _template(self, expects: Expectations, options: RunOptions, plan: Plan) -> Trial:
        name, fork = f"{self.parent} from step {self.at}", ForkPoint(parent=self.parent, at=self.at)
        own = self.trial or Trial(case=Case(name=name))
        case = own.case.model_copy(update={"name": name})
        if expects != Expectations() or plan.scorers:
            case.expects = expects
        if self.trial and case.expects == own.case.expects and not (plan.scorers or plan.judge):
            return own.model_copy(update={"case": case, "fork": fork, "baseline": None})
        if case.expects.judge and not plan.judge:
            plan = replace(plan, judge=own.judge_model, judge_base_url=own.judge_base_url or "")
        return trial_template(self.sessions, plan, [case], options).model_copy(update={"fork": fork})

    def _try_fork(self, options: RunOptions) -> LocalRun:
        """A fork that starts paused runs no tool and asks no model, but shows whether it replays and takes the edit."""
        link = self.sessions.fork(self.parent, self.at, replace(options, paused=True))
        answers: list[ev.Event] = []
        link.hang_up()
        link.follow(lambda events: answers.extend(event for event in events if event.id == TRIAL_EDIT))
        end = link.wait()
        with contextlib.suppress(LaunchError):
            Cleanup(self.sessions.store).delete([self.sessions.store.deletable(link.run)])
        if end and end.status == "failed":
            raise LaunchError(f"A fork from step {self.at} cannot go on. {end.reason}", end.detail)
        if end and end.status != "parked":
            raise LaunchError(f"The run has nothing left to do from step {self.at}. Give an earlier step.")
        for answer in answers:
            if isinstance(answer, ev.CommandRefused):
                raise LaunchError(f"The edit was refused. {answer.reason}")
        return link


def edits_since_fork(state: RunState) -> list[Change]:
    """What the operator has changed in a fork before it took its first step."""
    if (forked := state.forked) is None:
        return []
    edits = (edit for edit in state.edits if edit.event.seq > forked.seq and edit.before_step == forked.at)
    return [
        Change(field=change.field, value=change.value, scope=change.scope)
        for edit in edits
        if not (edit.undone or edit.event.undoes or edit.event.context or edit.is_about_a_restore)
        for change in edit.event.changes
    ]


def typed_changes(experiment: Experiment, typed: Mapping[str, str]) -> list[Change]:
    return [
        experiment.change(path, text if experiment.takes_text(path) else json_or_text(text))
        for path, text in typed.items()
    ]
