import pytest


@pytest.fixture
def tree(tmp_path):
    """Make empty files, and text files from a mapping, in a folder that is returned."""

    def make(*names, texts=None):
        for name, text in (dict.fromkeys(names, "") | (texts or {})).items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        return tmp_path

    return make
