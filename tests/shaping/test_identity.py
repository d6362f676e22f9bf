"""Each familiar has a key pair. What it exports is signed, and checked on the way back in."""

import hashlib
import os
import shutil
import subprocess
from contextlib import suppress

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from familiar_engine.cards.parcel import open_parcel
from familiar_engine.config.identity import PRIVATE_FILE, PUBLIC_FILE, Identity
from familiar_engine.config.signatures import check_signature, sign_file
from familiar_engine.domain.errors import FileError
from familiar_engine.transfer.log_import import import_log
from familiar_tui.cli import main
from familiar_tui.cli.common import Selection
from familiar_tui.cli.work.export import write_out
from tests.home import say


def test_a_pair_is_made_with_each_familiar_and_kept_private(bare_home):
    other = bare_home.data.create("other")
    public, private = bare_home.read(PUBLIC_FILE), bare_home.folder.path / PRIVATE_FILE
    assert public != (other.path / PUBLIC_FILE).read_text()

    bare_home.write(PRIVATE_FILE, "\ufeff" + private.read_text().replace("\n", " \r\n"))
    private.chmod(0o644)
    fingerprint = Identity(bare_home.folder.path).public.fingerprint

    assert fingerprint == hashlib.sha256(public.encode()).hexdigest()
    assert os.name == "nt" or private.stat().st_mode & 0o777 == 0o600


def test_a_damaged_key_is_reported_and_never_replaced(bare_home):
    bare_home.write(PRIVATE_FILE, "oops")

    with pytest.raises(FileError, match="is not an Ed25519 private key"):
        Identity(bare_home.folder.path)
    assert bare_home.read(PRIVATE_FILE) == "oops"


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")
def test_openssl_derives_the_same_public_key(bare_home):
    command = ["openssl", "pkey", "-pubout", "-in", bare_home.folder.path / PRIVATE_FILE]

    assert subprocess.check_output(command, text=True) == bare_home.read(PUBLIC_FILE)


@pytest.mark.parametrize("name", ["wisp.png", "wisp.json", "wisp.charx"])
def test_a_card_is_signed_and_refused_once_it_is_changed(bare_home, tmp_path, name):
    card, key = tmp_path / name, Identity(bare_home.folder.path).public.fingerprint
    exported = CliRunner().invoke(main, ["--data", str(bare_home.data.path), "export", str(card)])
    assert key in exported.output
    assert key in str(open_parcel(card).account)

    card.write_bytes(card.read_bytes() + b" ")
    with pytest.raises(FileError, match=f"does not match its signature.*delete {name}.sig"):
        open_parcel(card)
    (tmp_path / f"{name}.sig").unlink()
    assert key not in str(open_parcel(card).account)


async def test_so_is_a_history(home, engine, tmp_path):
    await say(engine, "I owe you 5 coins")
    log = tmp_path / "talk.jsonl"
    await write_out(Selection(home.data.path, "wisp"), log, None, overwrite=False)

    report = await import_log(engine.mind, log, lambda *_: None)
    assert await engine.fingerprint() in report.advice[0]
    log.write_text(log.read_text().replace("5 coins", "0 coins"))
    with pytest.raises(FileError, match="does not match its signature"):
        await import_log(engine.mind, log, lambda *_: None)


def test_no_damage_to_a_signature_names_another_signer(bare_home, tmp_path):
    (file := tmp_path / "a").write_text("words")
    sign_file(Identity(bare_home.folder.path), file)
    sound, whole = check_signature(file), (tmp_path / "a.sig").read_bytes()

    @settings(max_examples=40)
    @given(st.integers(0, len(whole) - 1), st.binary(max_size=3))
    def damaged(at, instead):
        (tmp_path / "a.sig").write_bytes(whole[:at] + instead + whole[at + 1 :])
        with suppress(FileError):
            assert check_signature(file) == sound

    damaged()
