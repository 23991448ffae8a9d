"""Real servers on loopback, for the cluster tests."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import boto3
import psutil
import psycopg2

from helpers import ROOT, command, free_port, listening, wait_until

SECRETS = {
    "AWS_SECRET_ACCESS_KEY": "s3-secret-7f3a9c",
    "MLFLOW_TRACKING_PASSWORD": "mlflow-secret-51be",
}


def kill_tree(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


@contextlib.contextmanager
def running(arguments, folder, env=None):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "server.log").open("w") as log:
        process = psutil.Popen(
            list(map(str, arguments)),
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        kill_tree(process)


def succeeds(action):
    def attempt():
        try:
            action()
        except Exception:
            return False
        return True

    return attempt


@contextlib.contextmanager
def seaweedfs(folder):
    """An S3 server with the bucket `nytt`. Gives the settings that reach it."""
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    keys = {"accessKey": "nytt", "secretKey": SECRETS["AWS_SECRET_ACCESS_KEY"]}
    identity = {
        "name": "nytt",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-s3", "-s3.config=s3.json"]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=200", "-volume.max=30"]
    options += ["-s3.port.iceberg=0", "-master.peers=none"]
    for part, port in ports.items():
        options += [f"-{part}.port={port}", f"-{part}.port.grpc={free_port()}"]
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3']}",
        "AWS_ACCESS_KEY_ID": keys["accessKey"],
        "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with running(["weed", "server", *options], folder):
        wait_until(lambda: listening(ports["s3"]))
        client = boto3.Session(*keys.values()).client(
            "s3", endpoint_url=settings["AWS_ENDPOINT_URL"]
        )
        wait_until(succeeds(lambda: client.create_bucket(Bucket="nytt")))
        wait_until(
            succeeds(lambda: client.put_object(Bucket="nytt", Key="ready", Body=b"." * 9999))
        )
        yield settings


@contextlib.contextmanager
def mlflow_on_postgresql(folder):
    """A tracking server that asks for a password. Gives the settings that reach it."""
    folder.mkdir()
    not_root = ["unshare", "--user"] if os.geteuid() == 0 else []  # PostgreSQL refuses to be root
    subprocess.run(
        [*not_root, "initdb", "-U", "nytt", folder / "db"], check=True, capture_output=True
    )
    database_port, port = free_port(), free_port()
    database = f"postgresql://nytt@127.0.0.1:{database_port}/postgres"
    (folder / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = NO_PERMISSIONS\nadmin_username = admin\n"
        f"database_uri = sqlite:///{folder}/auth.db\nauth_cache_ttl_seconds = 600\n"
    )
    env = {
        "MLFLOW_AUTH_CONFIG_PATH": str(folder / "auth.ini"),
        "MLFLOW_AUTH_ADMIN_PASSWORD": SECRETS["MLFLOW_TRACKING_PASSWORD"],
        "MLFLOW_FLASK_SERVER_SECRET_KEY": "for a test",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    options = ["--host", "127.0.0.1", "--port", port, "--workers", 1, "--app-name", "basic-auth"]
    options += ["--backend-store-uri", database.replace("://", "+psycopg2://")]
    postgres = [*not_root, "postgres", "-D", ".", "-h", "127.0.0.1", "-p", database_port, "-k", ""]
    with running(postgres, folder / "db"):
        wait_until(succeeds(lambda: psycopg2.connect(database).close()))
        with running(command("server", *options, module="mlflow"), folder, env):
            wait_until(succeeds(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/health")))
            yield {
                "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}",
                "MLFLOW_TRACKING_USERNAME": "admin",
                "MLFLOW_TRACKING_PASSWORD": SECRETS["MLFLOW_TRACKING_PASSWORD"],
            }


def node_environment(home):
    """Nodes that share a home folder share an authentication token, and nothing else of ours."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {"HOME": str(home), "NYTT_HOME": "", "PATH": path}


@contextlib.contextmanager
def ray_node(role, first_port, folder, env, *options):
    """A node started by `cluster/node.sh`, in a folder of its own."""
    env = {**env, "NYTT_PORTS": str(first_port), "NYTT_CACHE": str(folder / "cache")}
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as short:
        arguments = [ROOT / "cluster/node.sh", *role, "--block", f"--temp-dir={short}", *options]
        with running(arguments, folder, env) as node:
            log = folder / "server.log"
            wait_until(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
            assert node.poll() is None, log.read_text()
            node.logs = Path(short)
            yield node
