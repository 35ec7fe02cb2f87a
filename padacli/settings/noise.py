"""Settings of `pada noise-test`."""

from typing import Annotated

from pydantic import AfterValidator, Field

from padacli.settings.fields import (
    AnyCase,
    Commas,
    Count,
    Names,
    NotNegative,
    Positive,
    Section,
    Whole,
    distinct,
    setting,
)


class NoiseSettings(Section):
    levels: Annotated[tuple[NotNegative, ...], Commas, Field(min_length=1), AfterValidator(distinct)] = setting(
        (0.0, 0.2, 0.5),
        "Strengths; for added noise, in training SDs of each channel; for faults, the share of channels.",
    )
    kind: Annotated[Names, AnyCase, Field(min_length=1), AfterValidator(distinct)] = setting(
        ("white",),
        "One or more of white, in-band, pink, mains, blink, muscle, channel-shift, and the faults "
        "channel-loss, bad-channel, pops and bridge.",
    )
    mains: Positive = setting(50.0, "Frequency of the mains noise in Hz.")
    repeats: Count = setting(5, "Independent draws per level.")
    seed: Whole = setting(0, "Seed of the noise.")

    def unused(self) -> dict[str, str]:
        """`mains`, unless that kind of noise is asked for."""
        return {} if "mains" in self.kind else {"mains": "without --kind mains"}
