"""Steers a call's MLS group through its epochs, one change at a time."""

from itertools import count

from .external_sender import ExternalSender, split_commit


class Group:
    """The member in the lowest leaf commits, so whoever came first decides the bot's role.

    A party has `propose`, `commit`, `welcome`, `execute` and `start_over`. It answers by calling
    `enrol`, `offer` and `confirm`, but never before its own method has returned.
    """

    def __init__(self, channel_id, on_change):
        self.sender = ExternalSender(channel_id)
        self.epoch = 0
        self._on_change = on_change
        self._transition_ids = count(1)
        self._leaves = {}
        self._enrolled = {}
        self._departed = []
        self._joining = []
        self._committer = None
        self._transition_id = None
        self._unconfirmed = set()

    def holds(self, parties):
        """Whether it has come to rest with just these parties. One alone has no group."""
        if self._changing:
            return False
        return set(self._leaves if len(parties) > 1 else self._enrolled) == set(parties)

    def enrol(self, party, key_package):
        self._enrolled[party] = key_package
        self._advance()

    def remove(self, party):
        self._enrolled.pop(party, None)
        if party in self._leaves or party in self._joining:
            if self._changing or len(self._leaves) <= 2:
                self._dissolve(without=party)
            else:
                self._departed.append(self._leaves.pop(party))
        self._advance()

    def offer(self, party, body):
        epoch, commit, welcome = split_commit(body)
        if party is not self._committer or epoch != self.epoch:
            return
        self._committer = None
        self._transition_id = next(self._transition_ids) if self.epoch else 0
        self.epoch += 1
        for member in self._leaves:
            member.commit(self._transition_id, commit)
        for joiner in self._joining:
            self._leaves[joiner] = next(n for n in count() if n not in self._leaves.values())
            joiner.welcome(self._transition_id, welcome)
        self._joining = []
        self._unconfirmed = set(self._leaves) if self._transition_id else set()
        self._advance()

    def confirm(self, party, transition_id):
        if transition_id == self._transition_id and party in self._unconfirmed:
            self._unconfirmed.remove(party)
            if not self._unconfirmed:
                for member in self._leaves:
                    member.execute(transition_id)
                self._advance()

    @property
    def _changing(self):
        return bool(self._committer or self._unconfirmed)

    def _advance(self):
        if not self._leaves and len(self._enrolled) > 1:
            founder = next(iter(self._enrolled))
            del self._enrolled[founder]
            self._leaves[founder] = 0
        if self._leaves and not self._changing and (self._enrolled or self._departed):
            self._propose()
        self._on_change()

    def _propose(self):
        body = self.sender.append(
            *(self.sender.remove(self.epoch, leaf) for leaf in self._departed),
            *(self.sender.add(self.epoch, package) for package in self._enrolled.values()),
        )
        self._joining, self._enrolled, self._departed = list(self._enrolled), {}, []
        self._committer = min(self._leaves, key=self._leaves.get)
        for member in self._leaves:
            member.propose(body)

    def _dissolve(self, without):
        remaining = [party for party in (*self._leaves, *self._joining) if party is not without]
        self._leaves, self._joining, self._departed = {}, [], []
        self.epoch, self._committer, self._unconfirmed = 0, None, set()
        for party in remaining:
            party.start_over()
