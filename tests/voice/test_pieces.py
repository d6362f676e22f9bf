import pytest
from hypothesis import given
from hypothesis import strategies as st

from familiar_engine.voice.pieces import Opening, Pieces
from familiar_engine.voice.speakable import Speakable


def pieces_of(chunks, **options):
    pieces = Pieces("Aria", **options)
    return [piece for chunk in chunks for piece in pieces.feed(chunk)] + pieces.finish()


@pytest.mark.parametrize(
    "expected",
    [
        ["Come in now,", "traveller, and sit.", "Ale, or wine?"],
        ["Well, if you ask me,", "no."],
        ["No.", "Not today, not ever."],
        ["Here it is:", "a key; a map."],
        ["I was there -", "or near."],
        ["Well... if you say so...", "then go... now...", "Please."],
        ['"Really?!"', "She left."],
        ["Dr. J. R. Smith paid 1,000 or 3.50 at 12:30 p.m. today.", "So did I.", "Good."],
        ["Bring food e.g. bread for 3–4 days."],
        ["42.", "That is the answer."],
    ],
)
def test_a_clause_comes_first_and_then_sentences(expected):
    assert pieces_of(" ".join(expected)) == expected


@pytest.mark.parametrize(
    "expected",
    [["I was there—", "or near."], ["好，今天天气很好，", "我们走吧，朋友。", "「好！」", "走"]],
)
def test_some_ends_need_no_space(expected):
    assert pieces_of("".join(expected)) == expected


def test_a_piece_comes_as_soon_as_its_end_is_sure():
    pieces = Pieces("Aria")
    assert pieces.feed("*waves* **Come** in now,") == []
    assert pieces.feed(" ") == ["Come in now,"]
    assert pieces.feed("friend!\n") == ["friend!"]
    assert pieces.finish() == []


@pytest.mark.parametrize("run_on", ["and on " * 200, "走" * 1000])
def test_a_run_on_is_cut(run_on):
    pieces = pieces_of([run_on])
    assert len(pieces[0]) <= 120
    assert max(map(len, pieces)) <= 300
    assert (" " if " " in run_on else "").join(pieces) == run_on.strip()


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("A **very big** __old__ ***red*** ~~cat~~ ||dog|| `x`.", "A very big old red cat dog x."),
        ("I *really* mean _that_.", "I really mean that."),
        (
            "*You* did? No, *you* did. I said *cats*, yes.",
            "You did? No, you did. I said cats, yes.",
        ),
        ("*sighs* Fine. *Nods* fine. Well, *sighs* no *waves*", "Fine. fine. Well, no"),
        ("*She smiles. Then, she bows.* Hello. _wipes the bar_ Ale?", "Hello. Ale?"),
        ("*gives a **big** grin* Hi. *grins **widely*** Bye.", "Hi. Bye."),
        ("**Do *not* go** or **do *not***.", "Do not go or do not."),
        ('*Really?* He said "*no*". "Go." *nod*', 'Really? He said "no". "Go."'),
        ("*waves*, hello", "hello"),
        ("你好*微笑*朋友", "你好 朋友"),
        ("*Never closed. Still said.", "Never closed. Still said."),
        ("*Never closed. Said. *waves a hand* Bye.", "Never closed. Said. Bye."),
        ("2 * 3 is 2*3 in snake_case_names.", "2 * 3 is 2*3 in snake_case_names."),
        ("## Menu\n- Ale\n  * Pie\n---\n1. One\n2) Two\n> Said", "Menu Ale Pie One Two Said"),
        ("Run:\n```sh\nls *\n```\nDone. ```never closed", "Run: Done."),
        ("See https://a.example/b_c?d=1. Or (www.a.example) <http://a.example>!", "See. Or!"),
        ("Read [the **map**](https://a.example/Map_(old)).", "Read the map."),
        ("Hi 👩🏽‍🚀🇫🇷❤️ <:ale:12> <a:b:3> <@!4> <@&5> <#6> <t:7:R> :smile:!", "Hi!"),
        ("<think>Hm. So.</think>\n[12:00] Aria: Yes. <REASONING>x</REASONING>No.", "Yes. No."),
        ("Yes. <thinking>Never closed. At all.", "Yes."),
        ("**aria:** Hello.", "Hello."),
        ("Aria is my name. Aria: yes.", "Aria is my name. Aria: yes."),
        ("[laughs] Good [softly, slowly] one. 1 < 2", "Good one. 1 < 2"),
        ("*nods* 👍 ...", ""),
    ],
)
def test_only_speech_is_spoken(written, spoken):
    assert " ".join(pieces_of([written])) == spoken
    assert " ".join(pieces_of(written)) == spoken


def test_audio_tags_are_kept_whole_for_a_voice_that_acts_them():
    pieces = pieces_of("Oh you [softly, slowly] fool. [laughs]", keep_audio_tags=True)
    assert pieces == ["Oh you [softly, slowly] fool.", "[laughs]"]


def test_a_star_that_is_never_closed_holds_speech_only_for_a_while():
    assert Pieces("Aria").feed("*" + "It goes on. " * 50)[0] == "It goes on."


FRAGMENTS = [*"*_`[]()<>:.,!—。 \n\t😀", "**", "```", "<think>", "</think>", "http://", "Aria:"]
FRAGMENTS += ["1. ", "word", " Two words ", "[laughs]", "Dr"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join), st.data(), st.booleans())
def test_pieces_are_clean_and_the_same_however_the_reply_is_chunked(text, data, keep):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    chunks = [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    pieces = pieces_of(chunks, keep_audio_tags=keep)
    assert pieces == pieces_of([text], keep_audio_tags=keep)
    for piece in pieces:
        assert any(map(str.isalnum, piece))
        assert piece == " ".join(piece.split())


@pytest.mark.parametrize(
    ("tokens", "opening"),
    [
        (["The", " baker", " will", " know"], "The baker will know"),
        (["The", " baker", " will", " kne", "ad", " it"], "The baker will knead "),
        (["So", " I", " think", " you", "'ll", " go"], "So I think you'll "),
        (["Not", " before", " noon", ","], "Not before noon,"),
        (["Well", ",", " Dr", ".", " Ash", " is"], "Well, Dr. Ash is"),
        (["I", " doubt", " it", "."], "I doubt it."),
    ],
)
def test_it_opens_at_the_first_token_that_is_safe(tokens, opening):
    pieces = Pieces("Aria", opens_early=True)
    assert [pieces.feed(token) for token in tokens] == [[]] * (len(tokens) - 1) + [[opening]]


WORDS = [
    "the",
    "Aria",
    "I",
    "it's",
    "Dr.",
    "3.5",
    "1,000",
    "12:30",
    "well-off",
    "café",
    "http",
    "a_b",
]
ENDS = [" ", " ", " ", ", ", ". ", "? ", "; ", "... ", "— ", "!\n\n"]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(ENDS)), max_size=80))
def test_plain_prose_loses_no_word(words):
    prose = "".join(word + end for word, end in words)
    assert " ".join(pieces_of([prose])).split() == prose.split()


@given(st.lists(st.sampled_from(WORDS + ENDS), max_size=30))
def test_an_opening_and_its_rest_make_the_first_piece(chunks):
    pieces = pieces_of(chunks, opens_early=True)
    if pieces and isinstance(pieces[0], Opening):
        pieces[:2] = [(pieces[0] + pieces[1]).rstrip()]
    assert pieces == pieces_of(chunks)


@pytest.mark.parametrize("unit", ["a", " ", "*", "*a ", "_a ", "[", "[a](", "<think>", "http://"])
def test_the_work_is_linear(unit, monkeypatch):
    """Each step looks at a bounded text, and the steps are in proportion to the reply."""
    pieces, looked_at, decide = Pieces("Aria"), [], Speakable._decide

    def counted(speakable):
        looked_at.append(len(speakable._held) + len(pieces._text))
        return decide(speakable)

    monkeypatch.setattr(Speakable, "_decide", counted)
    reply = "*" + unit * (3000 // len(unit))
    pieces.feed(reply)
    assert max(looked_at) < 1000
    assert len(looked_at) < 3 * len(reply)
