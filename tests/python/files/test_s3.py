"""s3:// paths, against moto's server, and through a relay that adds faults."""

import hashlib
import json
import random
import re
from pathlib import Path

import pytest

import mxnet as mx
from child import output_of
from mxnet import _files
from s3_server import KEY_ID, SECRET, needs_curl
from web_server import hang_up, relay, reply, running

pytestmark = needs_curl

MIB = 1 << 20
LARGE = random.Random(0).randbytes(17 * MIB)
KEYS = ["plain", "a b/é 猫.bin", "1+1=2&3?#%41", "<it's>;(x),@$!*~", "a//b/..c"]


def error(status, code, message="no", **headers):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return reply(status, body.encode(), **headers)


def write(path, data):
    with _files.atomic_write(path) as file:
        file.write(data)


def unfinished_uploads(s3):
    return s3.client.list_multipart_uploads(Bucket=s3.name).get("Uploads", [])


@pytest.fixture
def front(web, s3, monkeypatch):
    """A server that stands before moto's."""
    web.usual = relay(s3.endpoint)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", web.url)
    return web


@pytest.mark.parametrize("key", KEYS)
def test_any_key_is_written_read_listed_and_removed(s3, key):
    write(s3.url(key), b"ours")
    assert (s3.keys(), s3.get(key)) == ([key], b"ours")
    assert _files.read_bytes(s3.put(key, b"theirs")) == b"theirs"
    assert _files.list_folder(s3.url(key).rpartition("/")[0]) == [(s3.url(key), 6, False)]
    _files.remove(s3.url(key))
    assert not _files.exists(s3.url(key))


def test_dots_mean_what_they_do_on_a_disk(s3):
    s3.put("a/b", b"text")
    assert _files.read_bytes(s3.url("./a/c/../b")) == b"text"
    with pytest.raises(OSError, match="out of the bucket"):
        _files.open_file(s3.url("a/../../b"))


@pytest.mark.parametrize(("size", "requests"), [(0, 1), (8 * MIB, 1), (16 * MIB + 1, 5)])
def test_a_large_file_goes_in_parts_as_it_is_written(s3, front, size, requests):
    with _files.atomic_write(Path(s3.url("a"))) as file:
        for start in range(0, size, 3 * MIB):
            file.write(LARGE[:size][start : start + 3 * MIB])
            assert file.tell() - sum(len(seen.body) for seen in front.seen) <= 8 * MIB
        assert s3.keys() == []
    assert len(front.seen) == requests
    assert s3.get("a") == LARGE[:size] == _files.read_bytes(s3.url("a"))


def test_each_step_of_an_upload_is_tried_again(s3, front):
    front.script = [error(503, "SlowDown"), None, hang_up, error(400, "RequestTimeout"), None, None]
    front.script.append(error(200, "InternalError"))
    write(s3.url("a"), LARGE[: 9 * MIB])
    assert not front.script
    assert s3.get("a") == LARGE[: 9 * MIB]


@pytest.mark.parametrize("good_requests", [1, 2, 3], ids=["first part", "last part", "completion"])
def test_a_failed_upload_is_aborted_and_leaves_the_old_object(s3, front, good_requests):
    s3.put("a", b"old")
    front.script = [None] * good_requests + [error(403, "AccessDenied")]
    with pytest.raises(mx.MXNetError, match=f"{s3.url('a')}: cannot write: .*AccessDenied"):
        mx.nd.save(s3.url("a"), mx.nd.ones(9 * MIB, dtype="uint8"))
    assert (s3.get("a"), unfinished_uploads(s3)) == (b"old", [])


def test_an_interrupted_upload_is_aborted(s3):
    with pytest.raises(KeyboardInterrupt), _files.atomic_write(s3.url("a")) as file:
        file.write(LARGE[: 9 * MIB])
        assert unfinished_uploads(s3)
        raise KeyboardInterrupt
    assert (s3.keys(), unfinished_uploads(s3)) == ([], [])


def test_a_forked_process_leaves_its_parents_writes_alone(s3, tmp_path):
    source = f"""
        import os, sys
        for path in "{s3.url("a")}", {str(tmp_path / "a")!r}:
            with mx._files.atomic_write(path) as file:
                file.write(bytes({9 * MIB}))
                file.write(b"x")
                if os.fork() == 0:
                    sys.exit()
                os.wait()
    """
    output_of(source)
    assert s3.get("a") == (tmp_path / "a").read_bytes() == bytes(9 * MIB) + b"x"


def test_an_object_that_is_replaced_while_it_is_read_is_noticed(s3):
    with _files.open_file(s3.put("a", LARGE[:MIB])) as file:
        s3.put("a", LARGE[1 : MIB + 1])
        with pytest.raises(OSError, match="changed while"):
            file.read()


def test_a_listing_has_all_of_its_pages(s3, front, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "3")
    names = [f"{number} é" for number in range(8)]
    for key in ["d/", "d/empty/", "d/sub/x", "d/sub/y", "d2/x", *(f"d/{name}" for name in names)]:
        s3.put(key, b"")
    entries = _files.list_folder(s3.url("d"))
    assert [entry.name for entry in entries] == [*names, "empty", "sub"]
    assert [entry.is_folder for entry in entries] == [False] * 8 + [True] * 2
    assert len(front.seen) > 2
    assert _files.list_folder(s3.url("d/empty")) == []
    assert all(_files.is_folder(s3.url(key)) for key in ("", "d", "d/", "d/empty"))
    assert not any(map(_files.exists, [s3.url("d/su"), "s3://no-such-bucket/d"]))
    with pytest.raises(FileNotFoundError):
        _files.list_folder(s3.url("absent"))


@pytest.mark.parametrize("family", ["AWS", "S3"])
def test_every_signature_is_the_one_that_botocore_makes(s3, front, monkeypatch, family):
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    credentials = Credentials("AKIAOTHER", "other/secret", "a/token+=")
    monkeypatch.setenv(f"{family}_ACCESS_KEY_ID", credentials.access_key)
    monkeypatch.setenv(f"{family}_SECRET_ACCESS_KEY", credentials.secret_key)
    monkeypatch.setenv(f"{family}_SESSION_TOKEN", credentials.token)
    monkeypatch.setenv(f"{family}_REGION", "eu-west-3")
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "1")
    for key in KEYS:
        write(s3.url(key), key.encode())
        _files.read_bytes(s3.url(key))
        _files.list_folder(s3.url(key).rpartition("/")[0])
    write(s3.url(KEYS[1]), LARGE[: 9 * MIB])
    _files.remove(s3.url(KEYS[1]))

    signer = S3SigV4Auth(credentials, "s3", "eu-west-3")
    for method, path, headers, body, _ in front.seen:
        fields = dict(re.findall(r"(\w+)=([^, ]+)", headers["Authorization"]))
        signed = {name: headers[name] for name in fields["SignedHeaders"].split(";")}
        assert signed["x-amz-security-token"] == credentials.token
        assert signed["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
        request = AWSRequest(method, front.url + path, signed)
        request.context["timestamp"] = signed["x-amz-date"]
        text = signer.string_to_sign(request, signer.canonical_request(request))
        assert fields["Signature"] == signer.signature(text, request), path
        assert fields["Credential"] == signer.scope(request)
    assert {seen.method for seen in front.seen} == {"GET", "PUT", "POST", "DELETE"}


def test_moto_accepts_the_right_secret_and_no_other(s3, monkeypatch):
    import boto3
    from moto.core import enable_iam_authentication

    iam = boto3.Session().client("iam", endpoint_url=s3.endpoint, region_name="us-east-1")
    iam.create_user(UserName=s3.name)
    allowed = {"Effect": "Allow", "Action": "s3:*", "Resource": "*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [allowed]})
    iam.put_user_policy(UserName=s3.name, PolicyName="all", PolicyDocument=policy)
    key = iam.create_access_key(UserName=s3.name)["AccessKey"]
    iam.close()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key["AccessKeyId"])
    with enable_iam_authentication():
        with pytest.raises(PermissionError, match="SignatureDoesNotMatch"):
            write(s3.url("a"), b"text")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", key["SecretAccessKey"])
        write(s3.url("a"), b"text")
        assert _files.read_bytes(s3.url("a")) == b"text"


def test_without_keys_requests_go_unsigned(s3, front, monkeypatch):
    s3.client.put_object(Bucket=s3.name, Key="public", Body=b"text", ACL="public-read")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(OSError, match="only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"):
        _files.open_file(s3.url("public"))
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert _files.read_bytes(s3.url("public")) == b"text"
    with pytest.raises(PermissionError, match="AWS_ACCESS_KEY_ID is not set"):
        _files.open_file(s3.put("private", b"text"))
    assert ["Authorization" in seen.headers for seen in front.seen] == [False, False]


def test_a_bucket_is_found_in_its_own_region_once(s3, front):
    front.script = [error(301, "PermanentRedirect", x_amz_bucket_region="eu-west-3")]
    for _ in range(2):
        assert _files.read_bytes(s3.put("a", b"text")) == b"text"
    regions = [seen.headers["Authorization"].split("/")[2] for seen in front.seen]
    assert regions == ["us-east-1", "eu-west-3", "eu-west-3"]


def test_a_redirect_to_another_server_carries_no_credentials(s3, front, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "made-up-token")
    with running() as other:
        other.content, front.usual = b"text", reply(307, Location=f"{other.url}/b")
        assert _files.read_bytes(s3.url("a")) == b"text"
    assert not re.search(f"made-up-token|{KEY_ID}", str(other.seen[0].headers))


def test_errors_name_the_cause_and_no_secret(s3, front, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "made-up-token")
    front.script = [error(400, "InvalidToken", "made-up-token is &quot;bad&quot;")]
    for path, message in [
        (s3.url("a"), r'InvalidToken \(\*\*\* is "bad"\)'),
        (s3.url("a"), f"{s3.url('a')}: cannot read: .*NoSuchKey"),
        ("s3://no-such-bucket/a", "NoSuchBucket"),
        (s3.url("folder/"), "Is a directory"),
        (f"s3://{KEY_ID}:{SECRET}@bucket/a", r"^s3://\*\*\*@bucket/a: expected s3://BUCKET/KEY"),
    ]:
        with pytest.raises(mx.MXNetError, match=message):
            mx.nd.load(path)


def test_a_signed_link_is_read_as_it_is(s3):
    s3.put("a b", LARGE[:MIB])
    link = s3.client.generate_presigned_url("get_object", {"Bucket": s3.name, "Key": "a b"})
    assert _files.read_bytes(link) == LARGE[:MIB]
