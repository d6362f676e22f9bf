"""Small cards of our own, in each container."""

import base64
import io
import json
import struct
import zipfile
import zlib

from PIL import Image


def entry(keys, content, **more):
    return {"keys": keys, "content": content, "enabled": True, "insertion_order": 100, **more}


def card(version=3, **changes):
    data = {
        "name": "Mårten",
        "description": "{{char}} keeps the lock at Eel Weir. He distrusts {{user}}.",
        "personality": "gruff",
        "scenario": "A wet night.",
        "first_mes": "State your business, {{user}}.",
        "mes_example": "<START>\n<USER>: Open up.\n<BOT>: No.\n<START>\n{{user}}: Please?",
        "system_prompt": "Play {{char}} straight. {{original}}",
        "post_history_instructions": "Stay gruff. {{original}}",
        "creator_notes": "Best with a cold model.",
        "creator": "Odile",
        "tags": ["waterways"],
        "alternate_greetings": ["You again.", "Mind the step, {{user}}."],
        "extensions": {"depth_prompt": {"prompt": "It is raining.", "depth": 1, "role": "user"}},
        "character_book": {
            "name": "Eel Weir",
            "entries": [
                entry(["sluice"], "The sluice sticks in frost.", comment="Sluice"),
                entry(["toll"], "The toll is two eels.", extensions={"colour": "green"}),
            ],
        },
    }
    return {
        "spec": f"chara_card_v{version}",
        "spec_version": f"{version}.0",
        "data": data | changes,
    }


def picture(colour="teal", size=(8, 12), format="PNG"):
    Image.new("RGB", size, colour).save(out := io.BytesIO(), format)
    return out.getvalue()


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def text_chunk(document, keyword=b"ccv3", kind=b"tEXt"):
    text = base64.b64encode(json.dumps(document).encode())
    bodies = {b"zTXt": b"\0" + zlib.compress(text), b"iTXt": b"\1\0en\0\0" + zlib.compress(text)}
    return chunk(kind, keyword + b"\0" + bodies.get(kind, text))


def png(*chunks, before_pixels=False, colour="teal"):
    plain = picture(colour)
    at = plain.index(b"IDAT" if before_pixels else b"IEND") - 4
    return plain[:at] + b"".join(chunks) + plain[at:]


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content) if isinstance(content, dict) else content)
    return out.getvalue()


def charx(**more_files):
    assets = [
        {"type": "icon", "name": "main", "uri": "embeded://art/me.webp", "ext": "webp"},
        {"type": "emotion", "name": "cross", "uri": "embeded://art/cross.png", "ext": "png"},
    ]
    files = {"art/me.webp": picture(format="WEBP"), "art/cross.png": picture("red")}
    return zipped({"card.json": card(assets=assets), **files, **more_files})


def snapshot(folder):
    """Every file's content, apart from the lock's."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return {
        each.relative_to(folder).as_posix(): each.read_bytes()
        for each in files
        if each.name not in (".lock", ".holder", ".edit.lock")
    }
