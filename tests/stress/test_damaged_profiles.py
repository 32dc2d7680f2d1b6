"""Seeded mutations of saved profiles never crash `report`."""

import pytest

from harness.mutation import assert_survives_mutations
from harness.saved import save_each_kind

BATCH = 500


@pytest.mark.parametrize("batch", range(1, 5))
def test_mutated_profile_is_reported_or_refused(build, tmp_path, batch):
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    read = assert_survives_mutations(save_each_kind(build, tmp_path), seeds, tmp_path)
    assert BATCH / 5 < read < BATCH
