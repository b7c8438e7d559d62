from pathlib import Path

import pytest

from foldwise_app.server import serve
from foldwise_core.errors import FoldwiseError, InputError
from foldwise_workers import celery_app, webhooks
from foldwise_workers.settings import Settings
from tests.jobs import WEBHOOK_SECRET


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in Settings.model_fields:
        monkeypatch.delenv(f"FOLDWISE_{name.upper()}", raising=False)
    monkeypatch.setenv("FOLDWISE_DATA_DIR", str(tmp_path))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("API_KEYS", each) for each in ("hunter2", "ann:", "ann:hunter2:raed", "ann:hunter2,bob:hunter2")),
        ("DATABASE_URL", "mysql://ann:hunter2@localhost/jobs"),
        ("DATABASE_URL", "postgresql://ann:hunter2@localhost:port/jobs"),
        ("BROKER_URL", "amqp://ann:hunter2@localhost"),
        ("WEBHOOK_SECRET", "whsec_hunter2xx"),
        ("WEBHOOK_HOSTS", "localhost"),
        ("WEBHOOK_SECRETS", "localhost=whsec_hunter2xx"),
        ("WEBHOOK_SECRETS", "unlisted=whsec_hunter2x"),
        ("ROOT_PATH", "hunter2"),
        ("MAX_MODELS", "many"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(monkeypatch, name, value):
    monkeypatch.setenv(f"FOLDWISE_{name}", value)
    with pytest.raises(FoldwiseError, match=f"FOLDWISE_{name}") as raised:
        Settings.load()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", ""])
@pytest.mark.parametrize("keys", ["", " , "])
def test_without_keys_the_server_will_not_listen_beyond_loopback(monkeypatch, host, keys):
    monkeypatch.setenv("FOLDWISE_API_KEYS", keys)
    with pytest.raises(FoldwiseError, match="FOLDWISE_API_KEYS"):
        serve(host, -1)  # No such port, so nothing would listen even if the check were gone.


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@localhost?ssl_cert_reqs=required",
        "rediss://:hunter2@localhost?ssl_cert_reqs=requierd",
        "redis://:hunter2@localhost?health_check_interval=often",
        "redis://:hunter2@localhost?helth_check_interval=1",
    ],
)
def test_a_broker_parameter_that_would_not_be_applied_is_refused(monkeypatch, url):
    monkeypatch.setenv("FOLDWISE_BROKER_URL", url)
    with pytest.raises(FoldwiseError, match="FOLDWISE_BROKER_URL") as raised:
        celery_app.work()
    assert "hunter2" not in str(raised.value)


def test_a_worker_needs_a_broker():
    with pytest.raises(FoldwiseError, match="FOLDWISE_BROKER_URL"):
        celery_app.work()


def test_a_webhook_host_with_a_port_allows_only_that_port():
    settings = Settings(webhook_hosts="LocalHost:443, [::1]", webhook_secret=WEBHOOK_SECRET)
    assert webhooks.receiver("https://localhost/a", settings) and webhooks.receiver("http://[::1]:9", settings)
    for url, allowing in [("http://localhost/a", settings), ("https://localhost/a", Settings())]:
        with pytest.raises(InputError, match="FOLDWISE_WEBHOOK_HOSTS"):
            webhooks.receiver(url, allowing)


def test_every_setting_is_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"| `FOLDWISE_{name.upper()}` |" not in page] == []
