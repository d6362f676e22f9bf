import pytest
from textual.notifications import Notification


@pytest.fixture(autouse=True)
def toasts_stay(monkeypatch):
    """Or else one could go before a slow machine had looked for it."""
    monkeypatch.setattr(Notification, "time_left", 3600)
