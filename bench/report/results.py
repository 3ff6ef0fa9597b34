"""The samples of each section's latest run, one JSON file a section."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Optional


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @staticmethod
    def of(values: list[float]) -> "Spread":
        return Spread(statistics.median(values), min(values), max(values))


def save(directory: Path, section: str, run: dict[str, str], output: str) -> None:
    """Keeps what bench/measure printed, in place of the section's earlier results."""
    samples: dict[str, dict[str, dict[str, list[float]]]] = {}
    for line in output.splitlines():
        race, contender, metric, value = line.split("\t")
        samples.setdefault(race, {}).setdefault(contender, {}).setdefault(metric, []).append(json.loads(value))
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"{section}.json").write_text(json.dumps({"run": run, "samples": samples}) + "\n")


class Results:
    def __init__(self, directory: Path, sections: list[str]) -> None:
        self.runs: dict[str, dict[str, str]] = {}
        self.races: dict[str, dict[str, dict[str, list[float]]]] = {}
        for section in sections:
            path = directory / f"{section}.json"
            if path.exists():
                saved = json.loads(path.read_text())
                self.runs[section] = saved["run"]
                self.races.update(saved["samples"])

    def values(self, race: str, contender: str, metric: str) -> list[float]:
        return self.races.get(race, {}).get(contender, {}).get(metric, [])

    def per_unit(self, race: str, contender: str, metric: str) -> list[float]:
        units = self.values(race, contender, "units")
        return [value / count for value, count in zip(self.values(race, contender, metric), units)]

    def ratio(self, race: str, contender: str, baseline: str, per_unit: bool = False) -> Optional[Spread]:
        """Divides one median time by the other. The range is that of the two times' quotient in each round."""
        read = self.per_unit if per_unit else self.values
        above, below = read(race, contender, "seconds"), read(race, baseline, "seconds")
        rounds = [ours / theirs for ours, theirs in zip(above, below)]
        if not rounds:
            return None
        return Spread(statistics.median(above) / statistics.median(below), min(rounds), max(rounds))
