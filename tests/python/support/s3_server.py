"""An S3 server on this machine: moto's, with made-up keys."""

import itertools
import logging
import os
from pathlib import Path

import pytest

import mxnet as mx

KEY_ID, SECRET, REGION = "AKIAMADEUPFORTESTS00", "made/up+secret", "us-east-1"
_bucket_numbers = itertools.count()
_HAS_CURL = Path(mx.libinfo.find_lib_path()[0]).with_name("libmxnet_curl.so").exists()
needs_curl = pytest.mark.skipif(not _HAS_CURL, reason="this build has no libcurl")


def isolate(monkeypatch):
    """Keeps the user's own keys, endpoints and proxies out of a test."""
    if os.environ.get("AWS_ACCESS_KEY_ID") == KEY_ID:
        return  # The `s3` fixture has done so, and its endpoint must stay.
    for name in list(os.environ):
        if name.startswith(("AWS_", "S3_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")  # For boto3.
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)


class Bucket:
    """An empty bucket. `client` is boto3's, which checks the product from outside."""

    def __init__(self, endpoint, client):
        self.endpoint, self.client = endpoint, client
        self.name = f"bucket-{next(_bucket_numbers)}"
        client.create_bucket(Bucket=self.name)

    def url(self, key=""):
        return f"s3://{self.name}/{key}"

    def put(self, key, data):
        """Stores `data`, and returns its address."""
        self.client.put_object(Bucket=self.name, Key=key, Body=data)
        return self.url(key)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]


@pytest.fixture(scope="session")
def s3_service():
    """The server's address, and a client for it."""
    if not _HAS_CURL:
        pytest.skip("this build has no libcurl")
    moto_server = pytest.importorskip("moto.server")
    import boto3
    from botocore.config import Config

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch)
        server = moto_server.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        session = boto3.Session(KEY_ID, SECRET, region_name=REGION)
        client = session.client("s3", endpoint_url=endpoint, config=Config(proxies={}))
    yield endpoint, client
    client.close()
    server.stop()


@pytest.fixture
def s3(s3_service, monkeypatch):
    """A new `Bucket`, with the environment pointing at it, for this process and its children."""
    endpoint, client = s3_service
    isolate(monkeypatch)
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_REGION", REGION)
    return Bucket(endpoint, client)
