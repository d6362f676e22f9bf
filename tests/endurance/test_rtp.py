"""Whatever datagram arrives, the RTP parser gives its audio or nothing, and never raises."""

import struct

from hypothesis import given
from hypothesis import strategies as st
from nacl.secret import Aead

from familiar_engine.platforms.discord.voice.rtp import Packet, seal, unseal

KEY = bytes(range(32))
audio = st.binary(max_size=60)
packets = st.builds(
    Packet, st.integers(0, 2**32 - 1), st.integers(0, 2**16 - 1), st.integers(0, 2**32 - 1), audio
)


def sealed(clear, body):
    return clear + Aead(KEY).encrypt(body, clear, bytes(24)).ciphertext + bytes(4)


@given(st.integers(0x80, 0xBF), st.binary(max_size=120))
def test_noise_behind_a_likely_header_is_nothing(flags, noise):
    assert unseal(bytes([flags, 120]) + noise, KEY) is None


@given(packets, st.data())
def test_a_packet_comes_back_whole_unless_cut_or_changed(packet, data):
    datagram = bytearray(seal(packet, KEY, 7))
    assert unseal(bytes(datagram), KEY) == packet

    at = data.draw(st.integers(0, len(datagram) - 1))
    assert unseal(bytes(datagram[:at]), KEY) is None
    datagram[at] ^= data.draw(st.integers(1, 255))
    assert unseal(bytes(datagram), KEY) is None


@given(st.integers(0, 15), st.none() | st.integers(0, 6), st.integers(0, 255), audio)
def test_sources_extension_and_padding_are_left_out(sources, words, padding, payload):
    flags = 0x80 | sources | (0x20 if padding else 0) | (0 if words is None else 0x10)
    clear = struct.pack(">BBHII", flags, 120, 1, 2, 3) + bytes(4 * sources)
    clear += b"" if words is None else struct.pack(">HH", 0xBEDE, words)
    body = b"x" * 4 * (words or 0) + payload + bytes([padding]) * padding

    assert unseal(sealed(clear, body), KEY) == Packet(3, 1, 2, payload)


@given(st.integers(0, 2**16 - 1) | st.integers(0, 16), audio)
def test_lengths_that_lie_give_nothing_from_outside_the_packet(words, body):
    clear = struct.pack(">BBHIIHH", 0xB0, 120, 1, 2, 3, 0xBEDE, words)
    packet = unseal(sealed(clear, body), KEY)

    room = len(body) - 4 * words - (body[-1] if body else 0)
    assert (packet and packet.payload) == (body[4 * words :][:room] if room >= 0 else None)
