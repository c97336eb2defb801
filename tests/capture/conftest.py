import shutil
import subprocess

import pytest

from tests.capture.kit import Studio, relaying_node


@pytest.fixture
def studio():
    with relaying_node() as addresses, Studio(*addresses) as opened:
        yield opened


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A camera's own certificate, and its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    files = [tmp_path_factory.mktemp("tls") / name for name in ("camera.pem", "camera.key")]
    words = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=127.0.0.1"
    words += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *words.split(), "-out", files[0], "-keyout", files[1]], check=True)
    return files
