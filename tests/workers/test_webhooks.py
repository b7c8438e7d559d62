"""What Standard Webhooks advises of a sender."""

import threading
import time
from email.utils import formatdate

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from foldwise_workers import lifecycle
from foldwise_workers.settings import Settings
from foldwise_workers.webhooks import Webhooks
from tests.jobs import KEYS, WEBHOOK_SECRET
from tests.processes import until
from tests.receiver import receiver
from tests.workers.test_store import add

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


@pytest.fixture
def webhooks(store):
    store.settings.webhook_hosts, store.settings.webhook_secret = ["127.0.0.1"], WEBHOOK_SECRET
    return Webhooks(store, threading.Event())


def ended(store, hook, owner="ann"):
    lifecycle.cancel(store, job_id := add(store, owner=owner, callback_url=hook.url))
    return job_id


@pytest.mark.parametrize(
    ("status", "retry_after", "pause"),
    [
        (410, "", None),
        (503, "900", 900),
        (429, lambda: formatdate(time.time() + 900, usegmt=True), 900),
        (503, "9" * 400, 36_000),
        (503, "soon", 1),
    ],
    ids=["gone", "seconds", "date", "too long", "unreadable"],
)
def test_the_receiver_decides_whether_and_when_it_is_tried_again(store, webhooks, status, retry_after, pause):
    with receiver(status, headers=[("Retry-After", retry_after() if callable(retry_after) else retry_after)]) as hook:
        job_id = ended(store, hook)
        webhooks._send_all()
    job = store.get("ann", job_id)
    assert (job.callback_due and job.callback_due - job.finished_at) == pytest.approx(pause, abs=10)


def test_a_receiver_may_take_six_seconds(store, webhooks):
    with receiver(release=(release := threading.Event())) as hook:
        job_id = ended(store, hook)
        threading.Timer(6, release.set).start()
        webhooks._send_all()
    assert store.get("ann", job_id).callback_due is None


def test_each_receiver_can_have_a_secret_of_its_own(store, webhooks):
    secret = "whsec_b3duLXNlY3JldA=="
    with receiver() as own, receiver() as other:
        host = f"127.0.0.1:{own.server_port}"
        found = Settings(webhook_hosts=host, webhook_secrets=f"{host}={secret}")
        store.settings.webhook_hosts += found.webhook_hosts
        store.settings.webhook_secrets = found.webhook_secrets
        ended(store, own), ended(store, other)
        webhooks._send_all()
    for hook, right, wrong in [(own, secret, WEBHOOK_SECRET), (other, WEBHOOK_SECRET, secret)]:
        ((_, headers, body),) = hook.received
        Webhook(right).verify(body, headers)
        with pytest.raises(WebhookVerificationError):
            Webhook(wrong).verify(body, headers)


def test_an_owners_stalled_receiver_leaves_senders_for_the_others(store, webhooks):
    store.settings.api_keys = Settings(api_keys=KEYS).api_keys
    with receiver(release=(release := threading.Event())) as stalled, receiver() as bobs:
        try:
            for hook, owner in [(stalled, "ann")] * 10 + [(bobs, "bob")]:
                ended(store, hook, owner)
            until(lambda: webhooks.send_due() or bobs.received)
            assert len(stalled.received) <= 4
        finally:
            release.set()
        until(lambda: not any(sender.is_alive() for sender in webhooks._senders))
