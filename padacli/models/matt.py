"""MAtt, the manifold attention network of Pan, Chou and Wei (2022)."""

from torch import Tensor

from padacli.geometry.functions import logm, trace_normalise
from padacli.geometry.layers import BiMap
from padacli.models.attention import Attend, TangentClassifier, attention_map, tangent_features
from padacli.models.frontend import FrontEnd
from padacli.models.network import InputShape
from padacli.models.stackable import Stackable
from padacli.settings.models import MattSettings


class Matt(Stackable):
    """Covariances of windows that do not overlap, manifold attention among them, and a linear layer."""

    def __init__(self, shape: InputShape, settings: MattSettings) -> None:
        super().__init__()
        self.ridge = settings.ridge
        self.front_end = FrontEnd(shape, settings, overlap=False)
        self.projections = BiMap(settings.temporal_maps, settings.attention_size, heads=3)
        self.attend = Attend()
        self.classifier = TangentClassifier(settings.windows, settings.attention_size, shape.n_classes)

    def forward(self, trials: Tensor, moments: Tensor | None = None) -> Tensor:
        """(..., trials, channels, samples) → logits (..., trials, classes)."""
        matrices = trace_normalise(self.front_end(trials, moments), self.ridge)
        queries, keys, values = logm(self.projections(matrices)).unbind(-5)
        attended = self.attend(attention_map(queries, keys), values)
        return self.classifier(tangent_features(attended))
