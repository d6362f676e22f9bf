"""A card as one of the cast."""

from familiar_engine.facts import Kind, Situation, compile_sheet
from tests.cards.samples import card, entry


def test_a_card_becomes_a_sheet_whose_lore_fires(familiar, saved, bare_home):
    entries = [
        entry(["C++", "toll", "竜"], 'Two "eels",\n{{user}}.'),
        entry(["Weir"], "It leaks.", case_sensitive=True),
        entry([], "It always rains.", constant=True),
        entry(["/a+/"], "Too clever for a sheet."),
    ]
    description = "{{char}} is wary.\n$model http://127.0.0.1:1/v1:x\n{{// a\nremark}}$5 a night"
    path = saved(card(description=description, character_book={"entries": entries}))
    result = familiar("import", path, "--cast")
    sheet = compile_sheet(bare_home.read("entities/1-mårten.txt"))

    def facts(content):
        return sheet.evaluate(Situation(name="Mårten", author="Ingrid", content=content)).facts

    assert "a lore entry that needs a familiar's lorebook" in result.stdout
    assert (list(sheet.problems), {line.kind for line in sheet.lines} - {Kind.BLANK}) == (
        [],
        {Kind.FACT},
    )
    always = facts("tollbooth by the weir")
    assert {"Mårten is wary.", "$5 a night", "Ingrid: Open up.", "It always rains."} < set(always)
    assert "cold model" not in str(always)
    for content in ("The TOLL?", "in c++", "あの竜"):
        assert set(facts(content)) - set(always) == {'Two "eels",\nIngrid.'}
    assert set(facts("the Weir")) - set(always) == {"It leaks."}
    assert "will-o'-the-wisp" in bare_home.read("character.md")


def test_a_newer_card_replaces_its_facts_and_keeps_its_directives(familiar, saved, bare_home):
    bare_home.write("entities/4-mårten.txt", "is old\n$if mentioned: $respond\n")
    result = familiar("import", saved(card()), "--cast")
    sheet = bare_home.read("entities/4-mårten.txt")

    assert "- is old" in result.stdout
    assert ("is old" in sheet, "Personality: gruff" in sheet) == (False, True)
    assert sheet.endswith("\n$if mentioned: $respond\n")
