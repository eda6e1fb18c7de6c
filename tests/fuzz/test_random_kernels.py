import pytest

from fuzz.campaign import Campaign, settings_for
from fuzz.kernels import generate
from fuzz.launch import prepare


@pytest.fixture(scope="module")
def campaign(artefacts):
    with Campaign() as campaign:
        yield campaign


@pytest.mark.parametrize("seed", range(200))
def test_random_kernel_matches_the_reference(campaign, seed):
    launch = prepare(*generate(seed))
    for settings in settings_for(seed):
        failure = campaign.check(launch, settings)
        assert not failure, f"{failure.detail}\n`python -m fuzz {seed} 1` writes a small reproducer"
