"""Works out everywhere that some words reached. It only reads, and blocks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from familiar_engine.domain.chat import Room, Turn
from familiar_engine.domain.memory import Memory, Span
from familiar_engine.memory.erasure.erased import Written
from familiar_engine.memory.erasure.wording import Names, Quotations, Said, clues, cut_out
from familiar_engine.store.erasure_search import ErasureSearch
from familiar_engine.store.erasures import Order

ALWAYS = Said(0, datetime.min.replace(tzinfo=UTC))


@dataclass(slots=True)
class Traces:
    replies: list[int] = field(default_factory=list)
    memories: dict[int, Memory] = field(default_factory=dict)
    # The replies that stay, with what is left of their text.
    trimmed: dict[int, str] = field(default_factory=dict)
    # Those of them that quoted something, and did more than name someone.
    quoting: list[int] = field(default_factory=list)
    # Where each room's turns first change, and the summaries that repeat something.
    changed_from: dict[Room, Order] = field(default_factory=dict)
    summaries: list[tuple[Room, Span]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Tracer:
    """`common` is text that stays whatever happens, such as the persona."""

    search: ErasureSearch
    own_name: str
    common: Sequence[str]

    def erased(self, turns: Sequence[Turn], subjects: Iterable[str], names: Names) -> Traces:
        traces = Traces(replies=self.search.replies_to([turn.id for turn in turns]))
        for subject in subjects:
            traces.memories |= {each.id: each for each in self.search.memories_about(subject)}
        return self._follow(traces, turns, names, {})

    def edited(self, turn: Turn, text: str) -> Traces:
        """Only the words that the edit takes away are followed."""
        return self._follow(Traces(), [turn], Names(), {self._speaker(turn): text})

    def quoting(
        self, turns: Sequence[Turn], texts: Sequence[Written], staying: str
    ) -> set[Written]:
        """For texts that are kept outside the history. `staying` is what an edit leaves."""
        quotations = Quotations()
        for turn in turns:
            if turn.author:
                quotations.add(turn.author.label, turn.text, Said(turn.id, turn.at))
        for text in (staying, *self.common):
            quotations.share("", text, before=-1)
        gone = {turn.id for turn in turns}
        self._rule_out_coincidence([quotations], [text for text, _ in texts], gone)
        return {(text, read) for text, read in texts if quotations.find(text, _after(read + 1))}

    def _follow(
        self, traces: Traces, turns: Sequence[Turn], names: Names, new: Mapping[str, str]
    ) -> Traces:
        gone = {*(turn.id for turn in turns), *traces.replies}
        traces.memories |= {each.id: each for each in self.search.memories_citing(gone)}

        # What was learned from the words may have been quoted in their place.
        quotations, learned = Quotations(), Quotations()
        for turn in turns:
            quotations.add(self._speaker(turn), turn.text, Said(turn.id, turn.at))
        for memory in traces.memories.values():
            learned.add("", memory.text, Said(max(memory.source_ids, default=0), ALWAYS.at))
        # A memory's words are the model's own, and one of them alone is no quotation.
        learned.keep_only(phrase for phrase in tuple(learned.first) if len(phrase) > 1)
        wordings = quotations, learned
        for wording in wordings:
            for speaker, text in (*new.items(), *(("", text) for text in self.common)):
                wording.share(speaker, text, before=-1)

        replies = self._replies_with(gone, quotations, learned, names)
        memories = [
            memory
            for memory in self.search.memories_with(clues(quotations, names))
            if memory.id not in traces.memories
        ]
        summaries = self.search.summaries()
        texts = [text for _, text in replies] + [text for _, _, text in summaries]
        texts += [each.text for each in memories]
        self._rule_out_coincidence(wordings, texts, gone)

        self._trim(traces, replies, wordings, names)
        traces.memories |= {each.id: each for each in self.search.memories_citing(traces.quoting)}
        for memory in memories:
            knew, text = partial(_knew, memory), f"{memory.text}\n{_title(memory)}"
            if quotations.find(memory.text, knew) or names.find(text, knew):
                traces.memories[memory.id] = memory
        traces.changed_from = self.search.earliest({*gone, *traces.trimmed})
        traces.summaries = [
            (room, span)
            for room, span, text in summaries
            if any(each.find(text) for each in (*wordings, names))
        ]
        return traces

    def _replies_with(self, gone: set[int], *wordings: Quotations | Names) -> list[tuple[int, str]]:
        starts = [min(each.first.values()).turn_id for each in wordings if each.first]
        if not starts:
            return []
        return [
            (turn_id, text)
            for turn_id, text in self.search.replies_after(min(starts), clues(*wordings))
            if turn_id not in gone and any(each.find(text, _after(turn_id)) for each in wordings)
        ]

    def _rule_out_coincidence(
        self, wordings: Sequence[Quotations], texts: Sequence[str], gone: set[int]
    ) -> None:
        """A phrase is not theirs alone if a message that stays has it, or an earlier reply."""
        for wording in wordings:
            wording.keep_only({each.phrase for text in texts for each in wording.find(text)})
        for turn_id, speaker, text in self.search.everything_said(clues(*wordings)):
            if not any(wording.first for wording in wordings):
                return
            if turn_id not in gone:
                for wording in filter(lambda each: each.first, wordings):
                    wording.share(speaker or self.own_name, text, -1 if speaker else turn_id)

    def _trim(
        self,
        traces: Traces,
        replies: Iterable[tuple[int, str]],
        wordings: Sequence[Quotations],
        names: Names,
    ) -> None:
        for turn_id, text in replies:
            quoted = [found for each in wordings for found in each.find(text, _after(turn_id))]
            named = names.find(text, _after(turn_id))
            if quoted or named:
                traces.trimmed[turn_id] = cut_out(text, quoted, named)
            if quoted:
                traces.quoting.append(turn_id)

    def _speaker(self, turn: Turn) -> str:
        return turn.author.label if turn.author else self.own_name


def _after(turn_id: int) -> Callable[[Said], bool]:
    return lambda said: said.turn_id < turn_id


def _knew(memory: Memory, said: Said) -> bool:
    return said.at <= memory.recorded_at or said.turn_id <= max(memory.source_ids, default=0)


def _title(memory: Memory) -> str:
    kind, _, name = memory.subject.partition("/")
    return name.replace("-", " ").title() if kind == "topics" else ""
