import asyncio
import ctypes.util
import os
import subprocess
import sys
import threading
import wave
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest

from familiar_engine.domain.errors import FamiliarError, FileError
from familiar_engine.platforms.microphone import devices, sound_card
from familiar_engine.platforms.microphone.devices import Device, list_devices
from familiar_engine.platforms.microphone.sound_card import SoundCard
from familiar_engine.platforms.microphone.wav_files import WavFiles
from tests.standins.sound_card import SoundDeviceStandIn
from tests.waiting import PATIENCE_S, until


def tone(rate, seconds):
    return (8000 * np.sin(2 * np.pi * 500 * np.arange(round(rate * seconds)) / rate)).astype("<i2")


def assert_is_the_tone(samples, rate):
    assert np.abs(np.fft.rfft(samples, rate)).argmax() == pytest.approx(500, abs=2)
    assert np.abs(samples).max() == pytest.approx(8000, rel=0.1)


def mouth_saying(*frames):
    rest = iter(frames)
    return SimpleNamespace(read=lambda: next(rest, None))


@asynccontextmanager
async def running(line, mouth=None, on_audio=lambda _: None):
    task = asyncio.create_task(line.run(mouth or mouth_saying(), on_audio))
    await until(lambda: line.started.is_set() or task.done())
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


@pytest.fixture
def card(monkeypatch):
    return SoundDeviceStandIn().installed(monkeypatch)


@pytest.fixture
def desk(card):
    card.plug_in("USB Mic", "input")
    card.plug_in("Speakers (USB)", "output")
    card.plug_in("Speakers", "output")
    card.plug_in("Speakers (USB)", "output", hostapi=1)
    return card


def test_each_device_is_listed_once(desk):
    assert list_devices() == [
        Device("USB Mic", is_input=True, is_output=False, is_default=True),
        Device("Speakers (USB)", is_input=False, is_output=True, is_default=True),
        Device("Speakers", is_input=False, is_output=True, is_default=False),
    ]


@pytest.mark.parametrize("only", [None, (44_100, 2), (48_000, 6), (8000, 1)])
async def test_sound_goes_both_ways_whatever_the_device_takes(card, only):
    card.plug_in("Mic", "input", only=only)
    card.plug_in("Speakers", "output", only=only)
    heard, mouth = [], mouth_saying(*map(bytes, np.split(tone(48_000, 1), 50)))
    async with running(SoundCard("", ""), mouth, heard.append):
        microphone, speakers = card.streams["input"], card.streams["output"]
        for block in np.split(tone(microphone.rate, 1), 50):
            microphone.tick(block)
        played = np.concatenate([speakers.tick() for _ in range(60)])
        await until(lambda: len(heard) >= 47)
    assert {len(frame) for frame in heard} == {640}
    assert_is_the_tone(np.frombuffer(b"".join(heard), "<i2"), 16_000)
    assert_is_the_tone(played[:, -1], speakers.rate)
    assert np.flatnonzero(np.abs(played[:, 0]) > 1000)[-1] == pytest.approx(speakers.rate, abs=9)
    assert microphone.closed and speakers.closed


@pytest.mark.parametrize(("wanted", "name"), [("usb", "Speakers (USB)"), ("SPEAKERS", "Speakers")])
async def test_a_preview_opens_only_the_named_speakers(desk, wanted, name):
    async with running(SoundCard(None, wanted)):
        assert [stream.name for stream in desk.streams.values()] == [name]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (("webcam", ""), 'No sound input has "webcam" .* Choose one of "USB Mic"'),
        (("", "speak"), 'More than one sound output .*USB.*, "Speakers"'),
        (("busy", ""), "would not open .* Close any program"),
    ],
)
async def test_a_device_that_will_not_do_is_refused(desk, line, message):
    desk.plug_in("Busy", "input", is_busy=True)
    with pytest.raises(FamiliarError, match=message):
        await SoundCard(*line).run(mouth_saying(), print)
    assert all(stream.closed for stream in desk.streams.values())


@pytest.mark.parametrize(
    ("platform", "fix"), [("linux", "aplay"), ("darwin", "System Settings"), ("win32", "System >")]
)
async def test_no_device_gives_the_fix_for_this_os(card, monkeypatch, platform, fix):
    monkeypatch.setattr(devices, "sys", SimpleNamespace(platform=platform))
    with pytest.raises(FamiliarError, match=f"no sound output.*{fix}"):
        await SoundCard("", "").run(mouth_saying(), print)


def test_no_portaudio_says_how_to_install_it(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(FamiliarError, match=r"needs PortAudio.*nstall"):
        list_devices()


@pytest.mark.parametrize("driver_says_so", [True, False])
async def test_an_unplugged_device_ends_the_call(desk, monkeypatch, driver_says_so):
    async with running(SoundCard("", "")) as call:
        if driver_says_so:
            desk.streams["input"].active = False
        else:
            monkeypatch.setattr(sound_card, "_MOST_QUIET_CHECKS", 2)
        with pytest.raises(FamiliarError, match=r"USB.* has stopped\. Plug it in"):
            await call
    assert all(stream.closed for stream in desk.streams.values())


async def test_a_fault_on_the_sound_thread_reaches_the_caller(desk):
    async with running(SoundCard(None, ""), SimpleNamespace(read=lambda: 1 / 0)) as call:
        desk.streams["output"].tick()
        with pytest.raises(ZeroDivisionError):
            await call


ECHO = """
import asyncio, collections, types
from familiar_engine.platforms.microphone.sound_card import SoundCard

async def main():
    heard, said, done = set(), collections.deque([b"\\7\\0" * 960] * 50), asyncio.Event()
    def on_audio(frame):
        heard.add(frame)
        if not said and b"\\5\\0" * 320 in heard:
            done.set()
    mouth = types.SimpleNamespace(read=lambda: said.popleft() if said else None)
    call = asyncio.create_task(SoundCard("MIC", "speak").run(mouth, on_audio))
    await asyncio.wait([call, asyncio.create_task(done.wait())], return_when="FIRST_COMPLETED")
    assert call.cancel(), call.exception()
    await asyncio.wait([call])

asyncio.run(main())
"""


@pytest.mark.skipif(
    sys.platform != "linux" or not ctypes.util.find_library("portaudio"),
    reason="needs ALSA and PortAudio: apt install libportaudio2",
)
def test_real_portaudio_carries_sound_both_ways(tmp_path):
    (tmp_path / "heard").write_bytes(b"\5\0" * 160_000)
    # PortAudio aborts if ALSA has no default.
    (tmp_path / "alsa.conf").write_text(f"""
        pcm.default {{ type null }}
        pcm.mic {{ type file; slave.pcm default; file "/dev/null"; infile "{tmp_path}/heard" }}
        pcm.speakers {{ type file; slave.pcm default; file "{tmp_path}/played" }}
    """)
    # A process of its own, because PortAudio reads its devices only once.
    subprocess.run(
        [sys.executable, "-c", ECHO],
        env=os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf")},
        cwd=Path(__file__).parents[2],
        timeout=PATIENCE_S,
        check=True,
    )
    assert b"\7\0" * 960 * 40 in (tmp_path / "played").read_bytes()


def save(path, codec="pcm_s16le", rate=16_000, channels=1):
    layout = "mono" if channels == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(tone(rate, 0.11).repeat(channels)[None], "s16", layout)
    frame.rate = rate
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def recorded(path):
    with wave.open(str(path)) as recording:
        assert recording.getparams()[:3] == (1, 2, 48_000)
        return recording.readframes(recording.getnframes())


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_u8", 8000, 1),
        ("a.wav", "pcm_s24le", 44_100, 2),
        ("a.wav", "pcm_f32le", 96_000, 2),
        ("a.flac", "flac", 22_050, 1),
    ],
)
async def test_any_ordinary_file_is_heard_whole(tmp_path, name, codec, rate, channels):
    heard, source = [], save(tmp_path / name, codec, rate, channels)
    await WavFiles(source, tmp_path / "out.wav", lambda: True).run(mouth_saying(), heard.append)
    assert [len(frame) for frame in heard] == [640] * 6
    assert_is_the_tone(np.frombuffer(b"".join(heard), "<i2"), 16_000)


async def test_silence_follows_until_the_reply_is_over_and_the_timeline_is_kept(tmp_path):
    heard, word, output = [], b"\1\2" * 960, tmp_path / "out.wav"
    files = WavFiles(save(tmp_path / "in.wav"), output, lambda: len(heard) == 10)
    await files.run(mouth_saying(None, None, word, None, word), heard.append)
    assert heard[6:] == [bytes(640)] * 4
    assert recorded(output)[:19_200] == bytes(3840) + word + bytes(1920) + word + bytes(9600)


async def test_the_mouth_is_read_while_the_loop_is_stuck_and_kept_when_cancelled(tmp_path):
    reads, output = threading.Semaphore(0), tmp_path / "out.wav"
    mouth = SimpleNamespace(read=lambda: reads.release() or b"\1\2" * 960)
    async with running(WavFiles(save(tmp_path / "in.wav"), output, lambda: False), mouth) as call:
        assert all(reads.acquire(timeout=PATIENCE_S) for _ in range(10))
    assert call.cancelled()
    assert recorded(output).startswith(b"\1\2" * 9600)


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("missing.wav", "old.wav", "missing.wav: cannot be read"),
        (".", "old.wav", "cannot be read"),
        ("notes.wav", "old.wav", "notes.wav: has no sound"),
        ("empty.wav", "old.wav", "empty.wav: has no sound"),
        ("in.wav", "missing/out.wav", "out.wav: cannot be written"),
        ("in.wav", ".", "cannot be written"),
        ("in.wav", "in.wav", "this is the input"),
        ("in.wav", "link.wav", "this is the input"),
    ],
)
async def test_files_that_will_not_do_are_refused_untouched(tmp_path, source, output, message):
    (tmp_path / "link.wav").hardlink_to(save(tmp_path / "in.wav"))
    (tmp_path / "notes.wav").write_text("Not sound.")
    (tmp_path / "empty.wav").touch()
    save(tmp_path / "old.wav")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    files = WavFiles(tmp_path / source, tmp_path / output, lambda: True)
    with pytest.raises(FileError, match=message):
        await files.run(mouth_saying(), print)
    assert not files.started.is_set()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
