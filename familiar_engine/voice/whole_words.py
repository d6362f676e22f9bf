"""Common English words that a model's next token hardly ever lengthens.

A longer word that begins with one, such as "there" or "known", is a single token itself. Those
that take an apostrophe are left out.
"""

_LISTED = """
    a an the my your his her our their its me him us them this these those some any all no every
    each both more most much many few another other such
    am is are was were be been being has have had does did will may might must
    of to in on at by for from with about into over under after before since until through up down
    out off around between without away back
    and or but so if as than because while though although unless whether
    not just very too also only even still again always never often once now then ever quite really
    rather almost already enough well yet maybe perhaps probably actually
    go goes going went gone come comes came get gets got getting give gave take took make makes made
    see saw seen say says said tell told ask asked know knows knew think thought want wanted like
    look looks keep kept find found try use put mean feel felt hear heard help wait stay leave left
    bring seem seems sounds remember believe hope love
    good great bad best better new old little big long last next first same right sure fine nice
    time way thing things something nothing anything two three
"""
WHOLE_WORDS = frozenset(_LISTED.split())
