"""A stranger's JSON, read within fixed limits of size, depth and memory."""

import json
import math
from typing import Any

from familiar_engine.config.files import normalise
from familiar_engine.domain.text import well_formed

Json = dict[str, Any]

MAX_JSON_BYTES = 32 * 1024 * 1024
TOO_LARGE = "holds more than 32 MiB of JSON, which is over the limit"
_MAX_DEPTH = 64
_MOST_VALUES = 2_000_000
_TOO_DEEP = f"holds JSON that is nested more than {_MAX_DEPTH} deep"


class UnusableError(Exception):
    """What is wrong with a file, worded to follow its name."""


def parse_json(data: bytes) -> Json:
    if len(data) > MAX_JSON_BYTES:
        raise UnusableError(TOO_LARGE)
    # Each value costs some hundred bytes of memory, however few it took to write.
    if sum(map(data.count, b",[{")) > _MOST_VALUES:
        raise UnusableError(f"holds more than {_MOST_VALUES:,} JSON values, which is the limit")
    try:
        value = _cleaned(json.loads(data, strict=False), 0)
    except RecursionError:
        raise UnusableError(_TOO_DEEP) from None
    except UnicodeDecodeError:
        raise UnusableError("is not UTF-8; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        raise UnusableError(_explain(error)) from None
    except ValueError:
        raise UnusableError("holds a number with too many digits") from None
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, dict):
        raise UnusableError("holds JSON, but not one card or one lorebook")
    return value


def _explain(error: json.JSONDecodeError) -> str:
    if error.msg.startswith("Unterminated") or not error.doc[error.pos :].strip():
        return "is cut off: its JSON stops before the end. Download it again"
    place = f"line {error.lineno}, column {error.colno}"
    return f"is not valid JSON ({error.msg.removesuffix(' at')} at {place})"


def _cleaned(value: Any, depth: int) -> Any:
    """With nothing in it that a text file or strict JSON could not hold."""
    if isinstance(value, str):
        return normalise(well_formed(value)).replace("\0", "")
    if depth > _MAX_DEPTH:
        raise UnusableError(_TOO_DEEP)
    if isinstance(value, dict):
        return {well_formed(key): _cleaned(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(each, depth + 1) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
