"""What recall knows of English. In other languages, common words count little by being common."""

_STOP_WORDS = """
    a about above after again all also am an and any anyone anything are aren't as at be because
    been before being below between both but by can can't cannot could couldn't did didn't do does
    doesn't doing don't done dont down during each else even ever few for from further get gets
    getting gonna got had hadn't has hasn't have haven't having he her here hers herself hey hi him
    himself his how i if im in into is isn't it its itself just let me might more most much must my
    myself no nor not now of off oh ok okay on once only or other our ours ourselves out over really
    s same shall she should shouldn't so some something such t than that the their theirs them
    themselves then there these they this those through to too under until up us very was wasn't we
    were weren't what when where which while who whom whose why will with won't would wouldn't yeah
    yes you your yours yourself
"""
# Words that frame a question. Whoever answered it is unlikely to have used them.
_ASKING = """
    according describe kind likely many mention recall remember remind say sort tell thing think
    type
"""
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, dig dug, draw drew drawn,
    drink drank, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, foot feet, forget forgot forgotten, give gave given,
    go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, lead led, lend lent, lose lost, make made, man men, mean meant,
    meet met, mouse mice, pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold,
    send sent,
    shoot shot, sing sang sung, sink sank sunk, sit sat, sleep slept, speak spoke spoken,
    spend spent, stand stood, steal stole stolen, swim swam swum, take took taken, teach taught,
    tell told, think thought, throw threw thrown, tooth teeth, wake woke woken, wear wore worn,
    win won, woman women, write wrote written
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
ASKING_WORDS = frozenset(_ASKING.split())
IRREGULAR = {
    form: plain for plain, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
