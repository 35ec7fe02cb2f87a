"""Sizes and switches of the models."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from padacli.settings.fields import AnyCase, Count, NotNegative, Positive, Section, Share, Whole, setting, split_commas


class ModelSection(Section):
    """Settings that only some models read."""


class FrontEndSizes(ModelSection):
    spatial_maps: Count = setting(22, "Outputs of the spatial convolution.")
    temporal_maps: Count = setting(20, "Outputs of the temporal convolution.")
    kernel: Count = setting(12, "Samples in the temporal kernel.")
    windows: Count


class AttentionSizes(FrontEndSizes):
    attention_size: Count = setting(18, "Size of the query, key and value matrices.")

    @model_validator(mode="after")
    def _projection_shrinks(self) -> Self:
        if self.attention_size > self.temporal_maps:
            raise ValueError(f"attention_size cannot exceed temporal_maps ({self.temporal_maps})")
        return self


class PadaSettings(AttentionSizes):
    windows: Count = setting(5, "Time windows, overlapping by half.")
    ridge: Positive = setting(0.1, "Added to the diagonal of each covariance, as a share of its trace.")
    dispersion: Positive = setting(0.1, "Spread of the log-eigenvalues after Riemannian batch normalisation.")
    amplifier: bool = setting(True, "Ablation: the learnable amplifier.")
    stream1: bool = setting(True, "Ablation: direct attention.")
    stream2: bool = setting(True, "Ablation: perturbed attention, subtracted from stream 1.")
    sepm: bool = setting(True, "Ablation: dropout in the tangent space.")
    amplifier_start: Positive = setting(0.7, "Initial gain of the amplifier.")
    perturbation: Annotated[Literal["mixed", "scale", "noise"], AnyCase] = setting("mixed", "mixed, scale or noise.")
    perturbation_scale: Positive = setting(0.9, "α, which scales each matrix's offset from the batch mean.")
    perturbation_noise: NotNegative = setting(0.02, "β₀, the initial deviation of the added noise.")
    perturbation_floor: Share = setting(0.1, "Share of β₀ below which the noise is not annealed.")
    lambda_offset: float = setting(0.2, "Initial weight of stream 2; at 1 it cancels the windows' mean.")
    dropout: Share = setting(0.1, "Dropout probability of SEPM.")

    def unused(self) -> dict[str, str]:
        """The settings of the parts that are ablated."""
        unused = {}
        if not self.amplifier:
            unused["amplifier_start"] = "without the amplifier"
        if not self.sepm:
            unused["dropout"] = "without sepm"
        if self.perturbation == "noise":
            unused["perturbation_scale"] = "with perturbation noise"
        if self.perturbation == "scale":
            unused |= dict.fromkeys(("perturbation_noise", "perturbation_floor"), "with perturbation scale")
        if not self.stream2:
            of_stream2 = [name for name in type(self).model_fields if name.startswith(("perturbation", "lambda"))]
            unused |= dict.fromkeys(of_stream2, "without stream2")
        return unused

    @model_validator(mode="after")
    def _streams_in_order(self) -> Self:
        if self.stream2 and not self.stream1:
            raise ValueError("stream2 is subtracted from stream1; set stream2=false too")
        return self


class PadaPlusSettings(FrontEndSizes):
    windows: Count = setting(7, "Time windows, overlapping by half.")
    ridge: Positive = setting(0.005, "Added to the diagonal of each covariance, as a share of the trial's power.")
    dropout: Share = setting(0.3, "Dropout probability of the covariance features.")
    attention: bool = setting(False, "Attention over the windows, which did not gain in the ablation.")
    covariances: bool = setting(True, "Ablation: the covariance network.")
    envelopes: bool = setting(False, "An envelope network, which did not gain in the ablation.")
    bands: Whole = setting(8, "Wavelets of the band-power network; 0 leaves it out.")

    def unused(self) -> dict[str, str]:
        """The settings of the covariance network, if that is ablated."""
        of_covariances = (*FrontEndSizes.model_fields, "ridge", "dropout", "attention")
        return {} if self.covariances else dict.fromkeys(of_covariances, "without covariances")

    @model_validator(mode="after")
    def _has_a_branch(self) -> Self:
        if not (self.covariances or self.bands):
            raise ValueError("without covariances, bands cannot be 0")
        return self


class MattSettings(AttentionSizes):
    windows: Count = setting(3, "Time windows, not overlapping.")
    ridge: Positive = setting(1e-5, "Added to the diagonal of each covariance, as a share of its trace.")


def _by_class(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    pairs = [str(pair).rpartition("=") for pair in split_commas(value)]
    if not all(name for name, _, _ in pairs):
        raise ValueError("give each class its frequency, as in left=13,right=17")
    return {name.strip(): frequency for name, _, frequency in pairs}


class SsvepSettings(ModelSection):
    frequencies: Annotated[dict[str, NotNegative], BeforeValidator(_by_class)] = setting(
        {}, "Flicker in Hz by class, as left=13,right=17. Unset: from names such as 13Hz. A class without one is rest."
    )
    harmonics: Count = setting(5, "Of each flicker, in the references of cca and fbcca, as far as the band holds them.")
    sub_bands: Count = setting(5, "Of the filter bank of fbcca and trca, as far as the band holds them.")
    offsets: bool = setting(True, "Learn an offset to each frequency's score. If not, the highest score wins.")


class XdawnSettings(ModelSection):
    filters: Count = setting(4, "Spatial filters per class; at most as many as there are channels.")
    low_pass: Positive = setting(20.0, "Hz above which the trials are emptied; evoked responses lie below.")


class Options(ModelSection):
    """The keyword arguments of a FILE.py:NAME, or of one of braindecode's networks. The registry checks them."""

    model_config = ConfigDict(extra="allow")
