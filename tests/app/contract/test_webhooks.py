import json

from standardwebhooks.webhooks import Webhook

from tests.jobs import SMALL, WEBHOOK_SECRET, cancel, problem, running, succeeded
from tests.processes import until
from tests.receiver import receiver


def test_a_webhook_is_signed_and_retried_and_follows_no_redirect(service):
    with receiver(307) as hook:
        job = succeeded(service.http, callback_url=f"{hook.url}/hook?token=t")
        until(lambda: len(hook.received) == 2)
    for path, headers, body in hook.received:
        assert (path, headers["webhook-id"]) == ("/hook?token=t", job["id"])
        event = Webhook(WEBHOOK_SECRET).verify(body, headers)
        assert event == {"type": "job.succeeded", "timestamp": job["finished_at"], "data": job}


def test_a_cancelled_job_calls_back_too(service):
    with receiver() as hook:
        cancel(service.http, running(service.http, callback_url=hook.url))
        assert json.loads(until(lambda: hook.received)[0][2])["type"] == "job.cancelled"


def test_a_host_that_is_not_listed_is_refused(service):
    with receiver() as hook:
        port = hook.server_port
        for url in (
            f"http://localhost:{port}",
            f"http://127.0.0.1@localhost:{port}",
            f"ftp://127.0.0.1:{port}",
            "\0",
            "",
        ):
            response = service.http.post("/v1/comparisons", content=SMALL, params={"callback_url": url})
            assert problem(response, 422, "callback_not_allowed")["option"] == "callback_url"
