"""MAtt, the manifold attention network of Pan, Chou and Wei (2022)."""

from torch import Tensor

from padacli.config import MattSettings
from padacli.geometry.functions import logm, trace_normalise
from padacli.geometry.layers import BiMap
from padacli.models.attention import TangentClassifier, attend, attention_map
from padacli.models.frontend import FrontEnd
from padacli.models.network import InputShape, Network


class Matt(Network):
    def __init__(self, shape: InputShape, settings: MattSettings) -> None:
        super().__init__()
        self.ridge = settings.ridge
        self.front_end = FrontEnd(shape, settings, overlap=False)
        self.projections = BiMap(settings.temporal_maps, settings.attention_size, heads=3)
        self.classifier = TangentClassifier(settings.windows, settings.attention_size, shape.n_classes, 0.0)

    def forward(self, trials: Tensor) -> Tensor:
        matrices = trace_normalise(self.front_end(trials), self.ridge)
        queries, keys, values = logm(self.projections(matrices)).unbind(-5)
        return self.classifier(attend(attention_map(queries, keys), values))
