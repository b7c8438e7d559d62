"""The rule by which owners share a number of places: for uploads, readers, queued jobs and webhooks."""

from foldwise_workers.settings import Settings


def has_room(settings: Settings, held: int, free: int) -> bool:
    """Whether an owner who holds `held` places may take one of the `free` ones.

    Among several owners, each takes a place only while more are free than it holds. The first to flood thus gets half
    of the places and the second half of the rest, however many owners are idle.
    """
    return free > (held if settings.has_several_owners else 0)
