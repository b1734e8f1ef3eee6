"""The checks can fail: each of these puts a fault into a training step, which must be noticed."""

from conftest import WARM_UP


def faults(machine):
    return [fault for process in machine.processes for fault in process.faults()]


def test_a_tensor_left_on_the_cpu_is_caught(machine, trained):
    refusal = machine("H100", like=trained, fault="left_on_cpu").fails(*WARM_UP)
    assert "on the same device" in refusal and "cpu" in refusal


def test_a_wait_within_a_step_is_caught(machine, trained):
    waiting = machine("H100", like=trained, fault="blocking_upload")
    waiting.lab.run(*WARM_UP)
    assert faults(waiting) == ["a step waits for the device: cudaStreamSynchronize in aten::to"]


def test_libtorchs_default_switches_are_caught(machine, trained):
    """The stand-in has no cuDNN attention, so the stage also fails."""
    default = machine("H100", like=trained, fault="default_switches")
    default.fails(*WARM_UP)
    assert faults(default) == [
        "a step may use nondeterministic algorithms",
        "attention runs in cuDNN",
    ]
