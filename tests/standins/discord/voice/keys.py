"""A person's side of the MLS group, on Discord's own libdave, which checks the bot's davey."""

import asyncio

import dave

VERSION = 1


class Keys:
    def __init__(self, hall, user):
        self._hall = hall
        self._user_id = str(user.id)
        self._encryptor = dave.Encryptor()
        self._decryptor = dave.Decryptor()
        self._session = None

    def encrypt(self, ssrc, frame):
        """None while this person is in no group."""
        if not self._encryptor.has_key_ratchet():
            return None
        self._encryptor.assign_ssrc_to_codec(ssrc, dave.Codec.opus)
        return self._encryptor.encrypt(dave.MediaType.audio, ssrc, frame)

    def decrypt_from_bot(self, frame):
        return self._decryptor.decrypt(dave.MediaType.audio, frame)

    def start_over(self):
        self._session = dave.Session()
        self._session.init(
            VERSION, self._hall.id, self._user_id, dave.SignatureKeyPair.generate(VERSION)
        )
        self._session.set_external_sender(self._hall.group.sender.package())
        self._answer(self._hall.group.enrol, self._session.get_marshalled_key_package())

    def stop(self):
        self._session = None

    def propose(self, body):
        offer = self._session.process_proposals(body, self._known_users())
        assert offer, "libdave refused the proposals"
        self._answer(self._hall.group.offer, offer)

    def commit(self, transition_id, commit):
        self._prepare(transition_id, self._session.process_commit(commit))

    def welcome(self, transition_id, welcome):
        self._prepare(transition_id, self._session.process_welcome(welcome, self._known_users()))

    def execute(self, transition_id):
        self._encryptor.set_key_ratchet(self._session.get_key_ratchet(self._user_id))

    def _prepare(self, transition_id, roster):
        assert isinstance(roster, dict), "libdave refused the commit or the welcome"
        if ratchet := self._session.get_key_ratchet(str(self._hall.discord.bot.id)):
            self._decryptor.transition_to_key_ratchet(ratchet)
        if transition_id:
            self._answer(self._hall.group.confirm, transition_id)
        else:
            self.execute(transition_id)

    def _known_users(self):
        return {str(user_id) for user_id in self._hall.discord.users}

    def _answer(self, method, value):
        session = self._session

        def unless_outdated():
            if self._session is session:
                method(self, value)

        asyncio.get_running_loop().call_soon(unless_outdated)
