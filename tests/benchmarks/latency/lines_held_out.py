"""The lines for the published figures. Whoever tunes the product should not read them."""

FLUENT = [
    "When does the market open?",
    "I sold the grey mare^ this morning.",
    "Before we go, is there any soup^ left?",
    "The roof is leaking. Can you help?",
    "Describe the captain^ for me.",
    "Did anyone call^ while I was out?",
    "Actually, my sister wrote that song.",
    "Why are the bells ringing^ so late?",
    "I found a coin. It looks foreign.",
    "Which path leads to the orchard?",
    "We packed blankets,^ candles and salt.",
    "Would you trust him^ with a secret?",
]
HESITANT = [
    "Somebody left a parcel by the | kitchen window.",
    "I was hoping, um | you could mend this.",
    "They closed the gate^ | because of the flood.",
    "Is there a doctor^ | in the next town?",
    "He traded his boots for | a sack of flour.",
    "Her name was, uh | Margaret something.",
    "May I borrow the cart^ | until Friday?",
    "I wonder if they | got my message.",
    "The soup was hot^ but | far too salty.",
    "Did you notice^ | how quiet it got?",
]
BRIEF = [
    "Is it snowing yet?",
    "Sing me something.",
    "Who owns this field?",
    "My feet hurt.",
    "What day is it?",
    "The fire went out.",
    "Are you awake?",
    "I smell smoke.",
    "How far is the coast?",
    "They took my bag.",
]
REPLIES = [
    "I have wondered that myself, but the answer never stays the same. Try the clerk.",
    "Perhaps so. The carter would be the one to know for sure.",
    "My grandmother used to tell a story about that sort of thing every autumn. It ends badly.",
    "Frankly, you are the third person to bring it up today. Something is going on.",
    "We can sort that out after breakfast, as long as the rain holds off. Get some sleep.",
    "That comes as no surprise. Things have been odd since spring.",
    "As it happens, I made a note of it only yesterday. Let me look.",
    "Most of the people who pass through this valley never stop to think about it. You did.",
    "What a day! Pull up a stool and start from the top.",
    "The blacksmith swears he knows all about it, and for once I believe him. Go early.",
    "A little patience will get you further than any advice of mine. Wait and see.",
    "Yes, though it took me a good while to believe it. Ask around.",
]
BRIEF_REPLIES = [
    "Let me think, for it has been a long day.",
    "The shepherd said as much an hour ago.",
    "Could be. We will know more by dusk.",
    "Stay where you are, and I will find out.",
    "You always pick the worst time for that.",
]
