"""The chat model that runs on this machine, named `local:NAME`.

`catalog`, `download` and `server` are for the engine and are cheap to import. The heavy libraries
load only in `workers`, whose modules run as child processes.
"""
