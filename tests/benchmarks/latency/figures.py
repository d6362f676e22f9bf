"""From turns to each row's figures, and from those to the targets."""

import operator
from statistics import mean

from familiar_engine.voice.timing import STAGES
from tests.benchmarks.latency.model import FIRST_TOKEN_S
from tests.benchmarks.latency.recogniser import TRANSCRIPT_S
from tests.benchmarks.latency.script import ASIDES
from tests.benchmarks.latency.speaker import SPEECH_S
from tests.benchmarks.report import summary

PROVIDERS_MS = round((TRANSCRIPT_S + FIRST_TOKEN_S + SPEECH_S) * 1000)
ADDED = f"added over the providers' {PROVIDERS_MS}, ms"
# Smart Turn sometimes takes a finished sentence for an unfinished one, and its client waits.
UNSTALLED = "  without turns that took over 1.5 s"
_STALLED_MS = 1500
SILENT = "interruption to silence, ms"
TALKS_OVER = "talks over a hesitant speaker"
FINISHES = "finishes after a cough or mm-hm"
CALLS = "model calls per answered turn"
BEGINS_WELL = "opens with a clause or 4 words, no filler"
METER = "Voice pane's meter is off by, ms"
CPU = "CPU, % of a core"


def figures_of(turns, has_providers):
    """An aside comes after its reply has begun, so those scenes' questions count as fluent."""
    fluent = [turn for turn in turns if turn.scene.kind != "hesitant"]
    hesitant = [turn for turn in turns if turn.scene.kind == "hesitant"]
    answered = [turn for turn in fluent if turn.is_answered]
    metered = [turn for turn in turns if turn.meter_ms is not None]
    calls = [turn.model_calls for turn in answered if has_providers]
    figures = {
        "end of speech to first audio, gaps added, ms": _spread(map(_delay_ms, fluent)),
        ADDED: _spread(_delay_ms(turn) - PROVIDERS_MS for turn in fluent if has_providers),
        UNSTALLED: _spread(
            delay_ms - PROVIDERS_MS
            for delay_ms in map(_delay_ms, fluent)
            if has_providers and delay_ms <= _STALLED_MS
        ),
        "gaps in the reply, ms": _spread(turn.gaps_ms for turn in fluent),
        "first audio for a hesitant speaker, ms": _spread(map(_delay_ms, hesitant)),
        SILENT: _spread(turn.silent_ms for turn in turns),
        TALKS_OVER: _share(turn.talked_over for turn in hesitant),
        "talks over a fluent speaker": _share(turn.talked_over for turn in fluent),
        FINISHES: _share(turn.finished for turn in turns),
        **{
            f"  after a {aside}": _share(t.finished for t in turns if t.scene.aside == aside)
            for aside in ASIDES
        },
        "answers": _share(turn.is_answered for turn in turns),
        "the model got the exact words, in one message": _share(
            turn.heard_right for turn in fluent
        ),
        BEGINS_WELL: _share(turn.began_well for turn in turns),
        CALLS: mean(calls) if calls else None,
        METER: _spread(abs(turn.meter_ms - turn.response_ms) for turn in metered),
        "  meter less outside figure, ms": _spread(t.meter_ms - t.response_ms for t in metered),
        **{
            f"  its stage: {stage}, ms": _spread(t.stages_ms[index] for t in fluent if t.stages_ms)
            for index, stage in enumerate(STAGES)
        },
    }
    return {name: figure for name, figure in figures.items() if figure is not None}


def targets_of(rows):
    """Each target that the rows at hand can decide, for each of Familiar's."""

    def figure(row, name, part):
        found = rows[row][name]
        if part == "share":
            return found["count"] / found["n"]
        return found[part] if part else found

    targets = [
        ("added delay over Pipecat's, median", ADDED, "median", "pipecat", "<=", 1 / 3),
        ("added delay over Pipecat's, p95", ADDED, "p95", "pipecat", "<=", 0.5),
        ("  the same without stalled turns, median", UNSTALLED, "median", "pipecat", "<=", 1 / 3),
        ("  the same without stalled turns, p95", UNSTALLED, "p95", "pipecat", "<=", 0.5),
        ("added delay over tuned Pipecat's, median", ADDED, "median", "pipecat-tuned", "<", 1),
        ("added delay over tuned Pipecat's, p95", ADDED, "p95", "pipecat-tuned", "<", 1),
        ("  the same without stalled turns, median", UNSTALLED, "median", "pipecat-tuned", "<", 1),
        ("time to silence over Pipecat's, median", SILENT, "median", "pipecat", "<=", 0.4),
        ("share talked over, against Pipecat's", TALKS_OVER, "share", None, "<=", "pipecat"),
        ("share finished after a cough or mm-hm", FINISHES, "share", None, ">=", 0.9),
        ("share that open properly", BEGINS_WELL, "share", None, ">=", 1),
        (CALLS, CALLS, None, None, "<=", 1.3),
        ("CPU over Pipecat's", CPU, None, "pipecat", "<=", 1),
        ("meter's error, p95, ms", METER, "p95", None, "<=", 20),
    ]
    compare = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}
    decided = []
    for row in ("familiar", "discord", "familiar-smart-turn"):
        for title, name, part, over, sign, limit in targets:
            try:
                value = figure(row, name, part) / (figure(over, name, part) if over else 1)
                bound = figure(limit, name, part) if isinstance(limit, str) else limit
            except KeyError:
                continue
            decided.append(
                {"row": row, "target": title, "value": value, "must_be": f"{sign} {bound:.2f}"}
                | {"met": compare[sign](value, bound)}
            )
    return decided


def _delay_ms(turn):
    return turn.response_ms + turn.gaps_ms


def _spread(samples):
    known = [sample for sample in samples if sample is not None]
    return summary(known) if known else None


def _share(outcomes):
    known = [outcome for outcome in outcomes if outcome is not None]
    return {"count": sum(known), "n": len(known)} if known else None
