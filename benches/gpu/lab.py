"""Runs the pipelines of this package. The stand-in's tests and the checks for a GPU share it."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

PIPELINES = Path(__file__).parent / "pipelines"

# Each pipeline, and the stage up to which it has something of its own to show.
CASES = {"default": None, "methods": "self_train", "encoders": "self_train", "mean-teacher": None}


def lay_out(folder: Path) -> None:
    """Writes the pipelines and their encoders."""
    from . import encoders

    shutil.copytree(PIPELINES, folder)
    encoders.write(folder / "encoders")


class Failed(Exception):
    pass


@dataclass
class Lab:
    """A device with a cache of its own, since the device is not part of a stage's key."""

    binary: Path
    pipelines: Path
    artifacts: Path
    device: str
    environment: dict[str, str] = field(default_factory=lambda: dict(os.environ))

    def command(self, pipeline: str, settings: Iterable[str], *options: str) -> list[str]:
        own = self.pipelines / f"{pipeline}.toml"
        command = [str(self.binary), "run", str(own) if own.exists() else pipeline, *options]
        command += ["--device", self.device, "--artifacts", str(self.artifacts)]
        return command + [part for setting in settings for part in ("--set", setting)]

    def call(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if done.returncode:
            raise Failed(f"{' '.join(command)}\n{done.stderr}{done.stdout}")
        return done

    def run_aloud(self, pipeline: str, settings: Iterable[str]) -> None:
        """Prints the log as it grows, so that a run that is cut off has shown how far it got."""
        command, log = self.command(pipeline, settings), ""
        with subprocess.Popen(
            command, env=self.environment, stderr=subprocess.PIPE, text=True
        ) as run:
            for line in run.stderr or ():
                print(line, end="")
                log += line
        if run.returncode:
            raise Failed(log[log.rfind("error: ") :])

    def run(
        self, pipeline: str, settings: Iterable[str] = (), *options: str
    ) -> subprocess.CompletedProcess[str]:
        return self.call(self.command(pipeline, settings, *options))

    def run_case(self, name: str, settings: Iterable[str] = ()) -> subprocess.CompletedProcess[str]:
        until = CASES[name]
        return self.run(name, settings, *(["--until", until] if until else []))

    def tag(self, model: Path) -> subprocess.CompletedProcess[str]:
        text = str(self.pipelines / "text.txt")
        return self.call([str(self.binary), "tag", str(model), text, "--device", self.device])

    def run_interrupted(self, pipeline: str, settings: list[str], stages: list[str]) -> str:
        """Presses Ctrl-C in each stage at its first checkpoint, then resumes. Returns the log."""
        command = self.command(pipeline, settings, "--until", stages[-1])
        environment = {**self.environment, "DSNER_CHECKPOINT_SECONDS": "0"}
        log = ""
        for stage in stages:
            with subprocess.Popen(
                command,
                env=environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            ) as process:
                assert process.stderr
                for line in process.stderr:
                    log += line
                    if line.startswith(f"[{stage}] saved a checkpoint"):
                        os.killpg(process.pid, signal.SIGINT)
                        break
                log += process.stderr.read()
        log += self.call(command).stderr
        for stage in stages:
            if not re.search(rf"\[{stage}\] resuming at step [1-9]", log):
                raise Failed(f"{stage} was not resumed from a checkpoint:\n{log}")
        return log
