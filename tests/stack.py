"""The services of docker-compose.yml as local processes, with only their addresses and folders changed."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import redis

from tests.processes import FOLDWISE, Foldwise, Process, Server, environment, free_port

ROOT = Path(__file__).parent.parent


def program(name):
    found = shutil.which(name)
    assert found, f"{name} must be on PATH; .ci/run installs it"
    return found


def compose_config(**variables):
    """`docker-compose config`, which needs no engine and is pointed at none."""
    with tempfile.TemporaryDirectory() as empty:
        return subprocess.run(
            [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"],
            cwd=ROOT,
            env={"HOME": empty, "DOCKER_HOST": f"unix://{empty}/none", **variables},
            capture_output=True,
            text=True,
        )


class Redis(Process):
    def __init__(self, folder, command):
        self.port = free_port()
        local = ["--bind", "127.0.0.1", "--port", self.port, "--dir", folder]
        super().__init__([program(command[0]), *command[1:], *local], folder / "redis.log")

    def ready(self):
        with suppress(redis.RedisError), redis.Redis("127.0.0.1", self.port) as client:
            return client.ping()
        return False


class Postgres(Process):
    """Set up as the image does it, from the same variables."""

    def __init__(self, folder, variables):
        self.port, self._data = free_port(), tempfile.mkdtemp(prefix="foldwise-postgres-")
        self._login = {"user": variables["POSTGRES_USER"], "password": variables["POSTGRES_PASSWORD"]}
        self._database = variables["POSTGRES_DB"]
        account = {"user": "postgres"} if os.geteuid() == 0 else {}  # It refuses to run as root.
        password = Path(self._data, "password")
        password.write_text(self._login["password"])
        if account:
            shutil.chown(self._data, **account)
        initdb = [program("initdb"), "cluster", "-U", self._login["user"], "--pwfile", password, "-E", "UTF8"]
        subprocess.run(
            [*initdb, "-A", "scram-sha-256", "-N"], cwd=self._data, check=True, capture_output=True, **account
        )
        command = [program("postgres"), "-D", "cluster", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(command, folder / "postgres.log", cwd=self._data, **account)

    def url(self, database):
        return f"postgresql://{self._login['user']}:{self._login['password']}@127.0.0.1:{self.port}/{database}"

    def ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False

    def create(self, database):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {database}")
        return self.url(database)

    def __enter__(self):
        self.start().create(self._database)
        return self

    def __exit__(self, *_):
        self.process.send_signal(3)  # Its immediate shutdown, which still frees its shared memory.
        self.process.wait()
        shutil.rmtree(self._data)


class S3(Process):
    """SeaweedFS with one bucket. `env` holds what a client needs, so that it looks nowhere else for credentials."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        self.url, self._filer = (f"http://127.0.0.1:{ports[f'{part}.port']}" for part in ("s3", "filer"))
        self.client_env = {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "test-key",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
            "AWS_REGION": "us-east-1",
            "AWS_ALLOW_HTTP": "true",
        }
        identity = {"name": "test", "credentials": [{"accessKey": "test-key", "secretKey": "test-secret"}]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity | {"actions": ["Admin"]}]}))
        flags = ports | {"dir": ".", "ip": "127.0.0.1", "master.telemetry": "false", "master.volumeSizeLimitMB": 64}
        flags |= {"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "master.raftHashicorp": "true"}
        flags |= {"filer.localSocket": "filer.sock", "s3.localSocket": "s3.sock"}
        command = [program("weed"), "server", *(f"-{name}={value}" for name, value in flags.items())]
        super().__init__(command, folder / "weed.log", environment(), cwd=folder)

    def ready(self):
        with suppress(httpx.TransportError), httpx.Client(trust_env=False) as http:
            stored = http.post(f"{self._filer}/buckets/inputs/ready", files={"file": b"x" * 2000})
            return stored.is_success and http.get(self.url).status_code == 403
        return False

    def objects(self):
        listing = httpx.get(
            f"{self._filer}/buckets/inputs/jobs/", headers={"accept": "application/json"}, trust_env=False
        )
        return {Path(entry["FullPath"]).name for entry in listing.json()["Entries"] or []}


class SecureRedis(Process):
    """Redis with TLS and a password. Its `certificate` is for 127.0.0.1 alone, and is signed by itself."""

    def __init__(self, folder):
        self.port, self.certificate, key = free_port(), folder / "redis.crt", folder / "redis.key"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key]
        request += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", self.certificate]
        subprocess.run([program("openssl"), *request], check=True, capture_output=True)
        flags = {"bind": "127.0.0.1", "port": 0, "dir": folder, "save": "", "requirepass": "secret"}
        flags |= {"tls-port": self.port, "tls-cert-file": self.certificate, "tls-key-file": key}
        arguments = [each for name, value in flags.items() for each in (f"--{name}", value)]
        super().__init__([program("redis-server"), *arguments, "--tls-auth-clients", "no"], folder / "redis.log")

    def ready(self):
        return "Ready to accept connections" in self.output()

    def client(self):
        return redis.Redis("127.0.0.1", self.port, password="secret", ssl=True, ssl_ca_certs=self.certificate)


class PgBouncer(Process):
    """In transaction mode, handing each transaction the server connection that was used longest ago."""

    def __init__(self, folder, upstream):
        self.port, url = free_port(), httpx.URL(upstream)
        self.url = str(url.copy_with(port=self.port))
        (settings := folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port} user={url.username} password={url.password}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 3\ndefault_pool_size = 3\n"
        )
        account = ["--user", "postgres"] if os.geteuid() == 0 else []  # It refuses to run as root.
        super().__init__([program("pgbouncer"), *account, settings], folder / "pgbouncer.log")

    def ready(self):
        return "process up" in self.output()


class Nginx(Process):
    """One server with these `locations`."""

    def __init__(self, folder, locations):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {paths} "
            f"server {{ listen 127.0.0.1:{port}; client_max_body_size 0; {locations} }} }}"
        )
        self._pid_file = folder / "nginx.pid"
        super().__init__([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], folder / "nginx.log")

    def ready(self):
        return self._pid_file.exists()


class Stack(ExitStack):
    """Entering starts Redis and PostgreSQL; `api()` and `worker()` make the rest."""

    def __init__(self, folder, keys):
        super().__init__()
        self.folder, self._workers = folder, 0
        config = compose_config(FOLDWISE_API_KEYS=keys, POSTGRES_PASSWORD="test-password")
        assert config.returncode == 0, config.stderr
        self._services = json.loads(config.stdout)["services"]

    def __enter__(self):
        with ExitStack() as started:
            self.redis = started.enter_context(Redis(self.folder, self._services["redis"]["command"]))
            self.postgres = started.enter_context(Postgres(self.folder, self._services["postgres"]["environment"]))
            self.push(started.pop_all())
        return self

    def _local(self, service, port=0):
        changes = {"0.0.0.0": "127.0.0.1", "8000": str(port)}
        name, *arguments = self._services[service]["command"]
        assert name == "foldwise"
        env = {
            name: str(self.folder / "data")
            if value == "/data"
            else value.replace("postgres:5432", f"127.0.0.1:{self.postgres.port}").replace(
                "redis:6379", f"127.0.0.1:{self.redis.port}"
            )
            for name, value in self._services[service]["environment"].items()
        }
        return [*FOLDWISE, *(changes.get(each, each) for each in arguments)], env

    def api(self, **variables):
        port = free_port()
        command, env = self._local("api", port)
        return Server(self.folder, env=env | variables, port=port, command=command)

    def worker(self, **variables):
        command, env = self._local("worker")
        self._workers += 1
        return Foldwise(command, self.folder / f"worker-{self._workers}.log", environment() | env | variables)
