"""What every parameter tells the widgets, the command line and the cache about itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Stage = Literal["input", "edges", "affinity", "cut", "labels"]
STAGES: tuple[Stage, ...] = ("input", "edges", "affinity", "cut", "labels")

Values = Mapping[str, tuple[str, ...]]
"""For each of some parameters, some of its values."""


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


@dataclass(frozen=True)
class Use:
    """Whether a parameter is one of its stage's few `main` ones, and where it applies.

    It applies only `when` each of the named parameters has one of the listed values. The first `stage`
    that reads it, and the `methods` that do, are filled in from the table of methods.
    """

    main: bool
    when: Values
    stage: Stage = "input"
    methods: Values = field(default_factory=dict)


def parameter(
    default: Any,
    title: str,
    description: str,
    *,
    main: bool = False,
    when: Values | None = None,
    **limits: Any,
) -> Any:
    """A recipe field. The title is its label, with the unit; the description is its help."""
    info = Field(default, title=title, description=description, **limits)
    info.metadata.append(Use(main, when or {}))
    return info
