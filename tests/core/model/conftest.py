import pytest

from core.model.client import Model
from tests.emulators.anthropic import AnthropicEmulator


@pytest.fixture
async def api():
    async with AnthropicEmulator() as api:
        yield api


@pytest.fixture
async def model_with(api):
    models = []

    def make(**settings):
        usual = {"api_key": api.key, "base_url": api.url, "name": "first", "backoff": [0] * 6}
        models.append(Model(**usual | settings))
        return models[-1]

    yield make
    for model in models:
        await model.close()


@pytest.fixture
def model(model_with):
    return model_with()
