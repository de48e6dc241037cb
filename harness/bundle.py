"""Where the bundled claims, fixtures and pytest.ini lie: in the wheel, or beside a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
BUNDLE = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
