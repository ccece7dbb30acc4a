import pytest

from tests.server.serving import encoded, indexed, serving, speech


@pytest.fixture(scope="session")
def server():
    """With the defaults. Tests leave no stream open on it."""
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def audio(shared):
    """30 s of a discussion: 16-bit, 8 kHz."""
    return encoded(speech(shared))


@pytest.fixture(scope="session")
def expected(audio):
    return indexed(audio)
