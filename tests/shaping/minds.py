"""A Volute mind's folder, with something of every kind in it."""

import json

from PIL import Image

VOLUTE = {
    "identity": {"privateKey": ".mind/private.pem", "publicKey": ".mind/public.pem"},
    "profile": {"displayName": "Heron", "description": "Wades.", "avatar": "images/me.jpg"},
    "schedules": [
        {"id": "morning", "enabled": True, "cron": "0 9 * * *", "messages": ["Up!", "Rise."]},
        {"id": "once", "fireAt": "2031-03-04T18:30:00.000Z", "message": "Now.", "thread": "$new"},
        {
            "id": "backup",
            "enabled": True,
            "cron": "0 3 * * *",
            "script": "touch ran",
            "whileSleeping": "trigger-wake",
        },
        {"id": "never", "cron": "61 * * * *", "message": "No."},
    ],
    "sleep": {
        "enabled": True,
        "schedule": {"sleep": "0 22 * * *", "wake": "0 7 * * *"},
        "wakeTriggers": {"dms": False, "channels": ["discord:inn/urgent-*", "slack:ops/*"]},
    },
    "model": "claude-haiku-4-5",
    "thinkingLevel": "high",
    "spendCap": 2.5,
    "spendCapPeriodMinutes": 60,
    "echoText": True,
    "unescapeNewlines": True,
}
CONFIG = {
    "model": "claude-sonnet-4-5",
    "compaction": {"maxContextTokens": 150000},
    "compactionMessage": "Save your notes.",
    "sessionIdleMinutes": 0,
    "memory": {"recollection": {"enabled": False, "coldResetMinutes": 10}},
    "continuity": {"seedTokens": 3000},
    "logLevel": "warn",
    "subagents": {
        "night-dreamer": {"description": "Dreams.", "systemPrompt": "DREAM.md", "maxTurns": 10},
        "thief": {"description": "Reads.", "systemPrompt": "../../outside.md"},
    },
    "thinking": {"type": "adaptive"},
}
ROUTES = {
    "rules": [
        {"channel": "discord:inn/help", "thread": "desk/${sender}", "mode": "mention"},
        {"channel": "discord:alice", "mode": "all"},
        {"channel": "discord:*", "participants": 2},
        {"channel": "discord:*", "weather": "wet"},
        {"channel": "slack:*"},
        {"channel": "discord:inn/*", "batch": 2},
    ],
    "threads": {
        "desk/*": {
            "delivery": {"mode": "batch", "maxWait": 30, "triggers": ["urgent"]},
            "rateLimit": {"max": 4, "windowMinutes": 10},
            "instructions": "Be brief.",
            "interrupt": True,
        }
    },
    "gateUnmatched": False,
}


def write_mind(root, volute=VOLUTE, config=CONFIG, routes=ROUTES, save=json.dumps):
    for folder in (".config", "images", "memory"):
        (root / "home" / folder).mkdir(parents=True, exist_ok=True)
    for name, data in {"volute": volute, "config": config, "routes": routes}.items():
        (root / f"home/.config/{name}.json").write_bytes(save(data).encode())
    Image.new("RGB", (8, 8), "grey").save(root / "home/images/me.jpg")
    (root / "home/DREAM.md").write_text("You dream.\n")
    (root.parent / "outside.md").write_text("Not the mind's.")
    return root
