"""Where the bundled claims, fixtures and pytest.ini lie: in the wheel, or beside a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
INSTALLED = (_PACKAGE / "bundled").is_dir()
BUNDLE = _PACKAGE / "bundled" if INSTALLED else _PACKAGE.parent
