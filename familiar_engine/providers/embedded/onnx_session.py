"""Opens ONNX models so that they send no telemetry and leave idle cores to others."""

import os
from pathlib import Path
from typing import Any

# It is read once, as the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_LOG_NOTHING = 4


def open_session(model: Path | bytes, threads: int = 1) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    # Its log goes straight to the terminal, over the panel. Failures are raised as well.
    options.log_severity_level = _LOG_NOTHING
    return onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def run_options() -> Any:
    """Setting `terminate` on these, from any thread, ends the runs that were given them."""
    return onnxruntime.RunOptions()
