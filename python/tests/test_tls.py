import subprocess
from pathlib import Path

import pytest
from support import contents, filled

import kvbridge as kb


def test_a_read_goes_over_tls_with_the_three_files(tmp_path: Path) -> None:
    command = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=cache.example"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = {"tls_cert": tmp_path / "cert", "tls_key": tmp_path / "key", "tls_ca": str(tmp_path / "cert")}
    with kb.Bridge("127.0.0.1:0", **tls) as owner, kb.Bridge(paths="tcp", tls_name="cache.example", **tls) as reader:
        source, destination = filled(owner, 1), filled(reader, 2)

        outcome = reader.read(owner.grant_read(source.view).ticket, destination.view).result()

        assert outcome.path == "tcp+tls"
        assert contents(destination) == contents(source)


def test_a_certificate_without_its_key_is_refused() -> None:
    with pytest.raises(ValueError, match=r"tls\.key and tls\.ca are missing"):
        kb.Bridge(tls_cert="cert")
