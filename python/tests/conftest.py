import hypothesis
import pytest

import treefold

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", params=["gpu", "cpu"])
def ctx(request):
    context = treefold.Context(request.param)
    assert context.device_info.kind == request.param
    return context
