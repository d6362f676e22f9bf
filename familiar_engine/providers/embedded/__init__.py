"""The models that run on this machine: chat, named `local:NAME`, and speech.

The catalogs, `download`, `server`, `whisper` and `piper` are cheap to import. Their heavy libraries
load only in `workers`, whose modules run as child processes. `vad` and `smart_turn` are small
enough to run in this process, and importing either loads ONNX Runtime.
"""
