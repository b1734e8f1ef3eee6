"""The built binary on a stand-in CUDA runtime: `just test-cuda`. No GPU is used, or needed."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import stand_in
from gpu import lab

BINARY = stand_in.TARGET / "release/dsner"
# Arguments that run one short training again, in the cache of `trained`.
WARM_UP = ("default", [], "--until", "warm_up_b", "--force", "warm_up_b")


@dataclass
class Machine:
    """Some stand-in cards and a cache. `processes` is what has run on them."""

    lab: lab.Lab
    records: Path
    log: str = ""

    @property
    def processes(self):
        return stand_in.processes(self.records)

    def fails(self, *arguments):
        with pytest.raises(lab.Failed) as failure:
            self.lab.run(*arguments)
        return str(failure.value)


@pytest.fixture(scope="session")
def pipelines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda") / "pipelines"
    lab.lay_out(folder)
    return folder


@pytest.fixture(scope="session")
def machine(pipelines):
    """Makes a machine with an empty cache, or with that of `like`."""
    stand_in.library()
    numbers = itertools.count()

    def make(cards, device="cuda", like=None, variables=(), **settings):
        folder = pipelines.parent / str(next(numbers))
        environment = stand_in.environment(cards, folder / "records", **settings)
        environment |= {"OMP_NUM_THREADS": "1", "RUST_BACKTRACE": "0", **dict(variables)}
        made = lab.Lab(BINARY, pipelines, folder / "artifacts", device, environment)
        if like:
            made = replace(made, artifacts=like.lab.artifacts)
        return Machine(made, folder / "records")

    return make


@pytest.fixture(scope="session")
def trained(machine):
    """An H100 whose cache has the whole of `default`."""
    made = machine("H100")
    made.log = made.lab.run_case("default").stderr
    return made
