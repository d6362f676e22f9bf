"""The lines to tune on."""

FLUENT = [
    "Where did you put the map?",
    "My brother took the last boat^ home.",
    "If it rains, can we stay^ here?",
    "I lost my key. Have you seen it?",
    "Tell me about the old mill.",
    "Is the bridge safe^ after dark?",
    "Well, I never liked that horse.",
    "How much is a room^ for two?",
    "That was close. We should leave^ now.",
    "Who else knows^ about the tunnel?",
    "I brought bread,^ cheese and apples.",
    "What do you think^ we should do?",
]
HESITANT = [
    "I wanted to ask about the | northern road.",
    "Could you tell me, um | where the well is?",
    "We should leave^ | before the sun rises.",
    "Have you seen my hat^ | since the storm?",
    "I gave the letter to | the miller's son.",
    "It was, uh | bigger than a wolf.",
    "Can I pay you^ | in silver?",
    "She said that we | owe her money.",
    "I need a lantern^ and | some rope.",
    "Do you remember^ | what he looked like?",
]
BRIEF = [
    "Is the ferry running?",
    "Tell me the news.",
    "Who was that man?",
    "I feel cold.",
    "What's for supper?",
    "The door is stuck.",
    "Can you swim?",
    "I heard a noise.",
    "Where is the cat?",
    "We need a plan.",
]
REPLIES = [
    "That is a fair question, and the north road is closed tonight. Stay by the fire.",
    "I doubt it. Nobody has come that way since the harvest.",
    "The innkeeper's daughter saw something just like that down by the river last week. Ask her.",
    "Honestly, I would wait until morning before deciding anything. The marsh is no joke.",
    "You could try the chapel on the hill, though the priest is rarely in. Knock twice.",
    "It depends on the weather. A west wind changes all of it.",
    "If I were you, I would keep that quiet for now. People talk.",
    "There was a time when half the village would have told you the same thing. Not now.",
    "Good thinking! Take the small lamp and mind the third step.",
    "Nobody has asked me that in years, so give me a moment. It was a long winter.",
    "Old Gerald keeps a list of such things under the counter. He may show you.",
    "No, that was settled long before you came here. Let it rest.",
]
BRIEF_REPLIES = [
    "Not before noon, so sit down and have some tea.",
    "The baker will know more about it than I do.",
    "Hard to say. Ask me again in an hour.",
    "Give it a minute, and then we can go and look.",
    "I was just wondering the very same thing.",
]
