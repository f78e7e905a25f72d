"""Reading http(s):// addresses, from servers that behave and servers that do not."""

import base64
import datetime
import ipaddress
import random
import ssl
from pathlib import Path

import pytest

import mxnet as mx
from child import output_of
from mxnet import _files
from s3_server import needs_curl
from web_server import hang_up, reply, running, serve, stall

pytestmark = needs_curl

KIB, MIB = 1 << 10, 1 << 20
CONTENT = random.Random(0).randbytes(12 * MIB)


@pytest.mark.parametrize(
    "behaviour",
    [
        {},
        {"ranges": False},
        {"ranges": False, "says_size": False},
        {"says_size": False},
        {"longest": 100 * KIB},
        {"tagged": False},
    ],
    ids=str,
)
@pytest.mark.parametrize("size", [0, 1, 256 * KIB, 256 * KIB + 1, 9 * MIB])
def test_any_server_gives_the_same_bytes(web, behaviour, size):
    web.content, web.usual = CONTENT[:size], serve(**behaviour)
    draw = random.Random(size)
    with _files.open_file(f"{web.url}/a") as file:
        for _ in range(10):
            start, count = draw.randrange(size + 2), draw.choice([1, 5000, 400 * KIB])
            file.seek(start)
            assert file.read(count) == web.content[start : start + count]
        file.seek(0)
        assert file.read() == web.content
    if not behaviour.get("ranges", True):
        assert len(web.seen) == 1
    assert _files.find(f"{web.url}/a").size == size


def test_reading_straight_on_takes_few_requests_on_one_connection(web):
    web.content = CONTENT
    with _files.open_file(f"{web.url}/a") as file:
        assert b"".join(iter(lambda: file.read(5000), b"")) == CONTENT
    assert (len(web.seen), web.bytes_sent) == (6, len(CONTENT))
    assert len({seen.port for seen in web.seen}) == 1


def test_reading_at_random_fetches_little_more_than_it_needs(web):
    web.content = CONTENT
    with _files.open_file(f"{web.url}/a") as file:
        for place in (7, 2, 9, 4, 11):
            file.seek(place * MIB)
            assert file.read(8) + file.read(100 * KIB) == CONTENT[place * MIB :][: 100 * KIB + 8]
    assert (len(web.seen), web.bytes_sent) == (6, 6 * 256 * KIB)


@pytest.mark.parametrize(
    "fault", [reply(500), reply(429), hang_up, serve(cut_at=0), serve(cut_at=999)]
)
def test_a_fault_that_passes_is_not_noticed(web, fault):
    web.content, web.script = CONTENT[:MIB], [fault, None, fault]
    assert _files.read_bytes(f"{web.url}/a") == web.content
    assert not web.script


def test_a_body_that_breaks_off_is_resumed_for_as_long_as_it_advances(web):
    web.content, web.script = CONTENT[:MIB], [None] + [serve(cut_at=100 * KIB)] * 7
    assert _files.read_bytes(f"{web.url}/a") == web.content
    assert (len(web.seen), web.bytes_sent) == (9, MIB)


def test_a_server_may_stop_honouring_ranges(web):
    web.content, web.script, web.usual = CONTENT[: 3 * MIB], [serve()], serve(ranges=False)
    with _files.open_file(f"{web.url}/a") as file:
        file.seek(MIB + 3)
        assert file.read(MIB) == CONTENT[MIB + 3 :][:MIB]


@pytest.mark.parametrize(
    ("fault", "error", "message", "requests"),
    [
        (reply(404), FileNotFoundError, "404, no such file", 1),
        (reply(403), PermissionError, "403, access denied", 1),
        (reply(503), OSError, "in 3 tries: the server answered 503", 3),
        (serve(cut_at=5), OSError, "in 3 tries: .*995 bytes", 3),
        (reply(206, b"x", Content_Range="nonsense"), OSError, "the range 'nonsense'", 1),
        (reply(302, Location="/a"), OSError, "redirects", 11),
    ],
)
def test_a_fault_that_stays_is_named(web, fault, error, message, requests):
    web.content, web.usual = CONTENT[:1000], fault
    with pytest.raises(error, match=f"{message}.*{web.url}/a"):
        _files.open_file(f"{web.url}/a")
    assert len(web.seen) == requests


@pytest.mark.parametrize(
    ("changed", "tagged"),
    [(CONTENT[1 : MIB + 1], True), (CONTENT[: MIB + 1], False), (CONTENT[:10], False)],
    ids=["same size", "longer", "shorter"],
)
def test_a_file_that_changes_is_not_mixed_with_its_old_self(web, changed, tagged):
    web.content, web.usual = CONTENT[:MIB], serve(tagged=tagged)
    with _files.open_file(f"{web.url}/a") as file:
        web.content = changed
        with pytest.raises(OSError, match="changed while it was being read"):
            file.read()


def test_redirects_are_followed_but_not_to_local_files(web, tmp_path):
    with running() as other:
        other.content, web.usual = CONTENT[:MIB], reply(302, b"moved", Location=f"{other.url}/b")
        assert _files.read_bytes(web.url.replace("//", "//me:word@") + "/a") == other.content
        assert (
            web.seen[0].headers["Authorization"].split()[1] == base64.b64encode(b"me:word").decode()
        )
        assert not any("Authorization" in seen.headers for seen in other.seen)
    (tmp_path / "a").write_bytes(b"local")
    web.usual = reply(302, Location=(tmp_path / "a").as_uri())
    with pytest.raises(OSError, match=r"(?i)protocol"):
        _files.open_file(f"{web.url}/a")


def test_an_address_may_be_a_path_and_hold_spaces_and_accents(web):
    web.content = b"text"
    assert _files.read_bytes(Path(web.url, "é t%C3%A9?a=b c")) == b"text"
    assert web.seen[0].path == "/%C3%A9%20t%C3%A9?a=b%20c"


@pytest.mark.parametrize(
    "use",
    [
        _files.read_bytes,
        mx.nd.load,
        mx.sym.load,
        lambda url: mx.nd.save(url, []),
        lambda url: mx.gluon.nn.Dense(1).load_parameters(url),
        lambda url: mx.contrib.text.embedding.CustomEmbedding(url),
    ],
)
def test_an_error_shows_no_password_or_signature(web, use):
    web.usual = reply(403)
    with pytest.raises((OSError, mx.MXNetError), match=r"\*\*\*@127.*/my file\?\*\*\*") as caught:
        use(web.url.replace("//", "//me:hidden@") + "/my file?Signature=hidden")
    assert "hidden" not in str(caught.value)


def test_arrays_are_fetched_once(web, tmp_path):
    mx.nd.save(tmp_path / "a", [mx.nd.ones(size) for size in (10, 100 * KIB, 10, MIB, 10)])
    web.content = (tmp_path / "a").read_bytes()
    assert all(array.min() == 1 for array in mx.nd.load(f"{web.url}/a"))
    assert web.bytes_sent == len(web.content)


def test_a_silent_server_times_out(web):
    web.usual = stall
    limits = mx.config.override(MXNET_REMOTE_RETRIES=0, MXNET_REMOTE_TIMEOUT_SECONDS=1)
    with limits, pytest.raises(TimeoutError, match="nothing came for 1 s"):
        _files.open_file(f"{web.url}/a")


def test_ctrl_c_ends_a_transfer_and_other_threads_may_fork_during_one(web, tmp_path):
    mx.nd.save(tmp_path / "a", mx.nd.ones(MIB))
    web.content, web.script = (tmp_path / "a").read_bytes(), [None]
    source = f"""
        import os, signal, sys, threading, time

        def interrupt():
            while not os.path.exists({str(tmp_path / "stalled")!r}):
                time.sleep(0.01)
            if os.fork() == 0:
                os._exit(0)
            os.wait()
            signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            mx.nd.load("{web.url}/a")
        except KeyboardInterrupt:
            print("interrupted")
        print(int(mx.nd.load("{web.url}/a")[0].sum().asscalar()))
    """
    web.script.append(lambda handler: ((tmp_path / "stalled").touch(), stall(handler)))
    assert output_of(source, MXNET_REMOTE_TIMEOUT_SECONDS="0").split() == ["interrupted", str(MIB)]


def test_a_forked_process_has_a_connection_of_its_own(web):
    web.content = bytes(range(256)) * 16 * KIB
    source = f"""
        import os, sys
        file = mx._files.open_file("{web.url}/a")
        if os.fork() == 0:
            file.seek({MIB} + 1)
            sys.exit(file.read(1)[0])
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        file.seek({2 * MIB} + 2)
        print(file.read(1)[0])
    """
    assert output_of(source).split() == ["1", "2"]
    before, child, after = (seen.port for seen in web.seen)
    assert before == after != child


@pytest.fixture
def certificate(tmp_path):
    """A file with a self-signed certificate for this machine, and its key."""
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem, path = serialization.Encoding.PEM, tmp_path / "certificate.pem"
    path.write_bytes(
        builder.add_extension(hosts, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return str(path)


@pytest.mark.parametrize(
    ("scheme", "variable"),
    [("https", "CURL_CA_BUNDLE"), ("s3", "AWS_CA_BUNDLE"), ("s3", "S3_VERIFY_SSL")],
)
def test_a_certificate_is_checked(web, certificate, monkeypatch, scheme, variable):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with running(tls) as server:
        server.content = b"text"
        monkeypatch.setenv("S3_ENDPOINT", server.url.removeprefix("https://"))
        url = "s3://bucket/a" if scheme == "s3" else f"{server.url}/a"
        with pytest.raises(OSError, match="certificate"):
            _files.open_file(url)
        monkeypatch.setenv(variable, certificate if "BUNDLE" in variable else "0")
        assert _files.read_bytes(url) == b"text"

        server.usual = reply(307, Location=f"{web.url}/a")
        with pytest.raises(OSError, match=r"307|http\b"):
            _files.open_file(url)
        assert not web.seen
