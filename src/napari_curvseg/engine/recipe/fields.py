"""What every parameter tells the widgets, the command line and the cache about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Stage = Literal["input", "edges", "affinity", "cut", "labels"]
STAGES: tuple[Stage, ...] = ("input", "edges", "affinity", "cut", "labels")


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Use:
    """The first stage that reads a parameter, and whether it is one of that stage's few main ones.

    It applies only `when` each of the named parameters has one of the listed values.
    """

    stage: Stage
    main: bool = False
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)


def parameter(default: Any, use: Use, title: str, description: str, **limits: Any) -> Any:
    """A recipe field. The title is its label, with the unit; the description is its help."""
    info = Field(default, title=title, description=description, **limits)
    info.metadata.append(use)
    return info
