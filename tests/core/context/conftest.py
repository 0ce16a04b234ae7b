from contextlib import closing

import pytest

from tests.core.context.desk import Desk


@pytest.fixture
def desk(tmp_path):
    with closing(Desk(tmp_path)) as desk:
        yield desk
