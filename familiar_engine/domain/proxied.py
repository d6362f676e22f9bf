"""Names that an account speaks under through a proxy. Each is a person, who goes with it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from familiar_engine.domain.chat import Author

PROXY = "proxy-"
_OF = "-of-"
_SLUG = re.compile(rf"((\w+)-{PROXY}\w+){_OF}(\w+)")


def used_by(proxy: Author, account_id: str) -> Author:
    """Whoever takes the same name is then someone else."""
    return replace(proxy, user_id=f"{proxy.user_id}{_OF}{account_id}")


def account_id_of(author: Author) -> str:
    is_proxy = author.user_id.startswith(PROXY)
    return author.user_id.rpartition(_OF)[2] if is_proxy else author.user_id


def with_proxies(slug: str, known: Iterable[str]) -> list[str]:
    """Each also as it is known where its account was not seen, as in a quote or in catching up."""
    slugs = [slug]
    for found in filter(None, map(_SLUG.fullmatch, known)):
        if slug in (found[0], f"{found[2]}-{found[3]}"):
            slugs += [found[0], found[1]]
    return list(dict.fromkeys(slugs))
