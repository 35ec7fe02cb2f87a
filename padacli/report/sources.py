"""The papers that a methods text cites. In that text, `[@key]` stands for a citation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

CITATION = re.compile(r"\[@(\w+)\]")


@dataclass(frozen=True)
class Source:
    authors: str  # as BibTeX takes them: "Surname, A. and Surname, B."
    year: int
    title: str
    venue: str
    volume: str = ""
    pages: str = ""
    doi: str = ""
    is_conference: bool = False
    models: tuple[str, ...] = ()  # that it introduced

    @property
    def short(self) -> str:
        """As in 'He and Wu, 2020'."""
        surnames = [name.partition(",")[0] for name in self.authors.split(" and ")]
        names = " and ".join(surnames) if len(surnames) <= 2 else f"{surnames[0]} et al."
        return f"{names}, {self.year}"

    @property
    def full(self) -> str:
        """As in a list of references."""
        authors = self.authors.replace(" and others", " et al.").replace(" and ", ", ")
        where = ", ".join(filter(None, [self.venue, self.volume, self.pages]))
        return f"{authors} ({self.year}). {self.title}. {where}." + (f" doi:{self.doi}" if self.doi else "")

    def bibtex(self, key: str) -> str:
        """Its entry in a .bib file."""
        fields = {
            "author": self.authors,
            "title": f"{{{self.title}}}",
            "booktitle" if self.is_conference else "journal": self.venue,
            "year": self.year,
            "volume": self.volume,
            "pages": self.pages.replace("-", "--"),
            "doi": self.doi,
        }
        lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
        return f"@{'inproceedings' if self.is_conference else 'article'}{{{key},\n{''.join(lines)}}}\n"


_BIOMEDICAL = "IEEE Transactions on Biomedical Engineering"

# fmt: off
SOURCES = {
    "ablin2018": Source(
        "Ablin, P. and Cardoso, J.-F. and Gramfort, A.", 2018,
        "Faster independent component analysis by preconditioning with Hessian approximations",
        "IEEE Transactions on Signal Processing", "66", "4040-4049",
    ),
    "altaheri2022": Source(
        "Altaheri, H. and Muhammad, G. and Alsulaiman, M.", 2022,
        "Physics-informed attention temporal convolutional network for EEG-based motor imagery classification",
        "IEEE Transactions on Industrial Informatics", "19", "2249-2258", "10.1109/TII.2022.3197419",
        models=("atcnet",),
    ),
    "altaheri2025": Source(
        "Altaheri, H. and Karray, F. and Karimi, A.-H.", 2025,
        "Temporal convolutional transformer for EEG based motor imagery decoding",
        "Scientific Reports", "15", "32959", "10.1038/s41598-025-16219-7", models=("tcformer",),
    ),
    "ang2008": Source(
        "Ang, K. K. and Chin, Z. Y. and Zhang, H. and Guan, C.", 2008,
        "Filter bank common spatial pattern (FBCSP) in brain-computer interface",
        "IEEE International Joint Conference on Neural Networks", is_conference=True, models=("fbcsp",),
    ),
    "barachant2012": Source(
        "Barachant, A. and Bonnet, S. and Congedo, M. and Jutten, C.", 2012,
        "Multiclass brain-computer interface classification by Riemannian geometry",
        _BIOMEDICAL, "59", "920-928", "10.1109/TBME.2011.2172210", models=("mdm", "ts-lr", "ts-lda"),
    ),
    "blankertz2008": Source(
        "Blankertz, B. and Tomioka, R. and Lemm, S. and Kawanabe, M. and Müller, K.-R.", 2008,
        "Optimizing spatial filters for robust EEG single-trial analysis",
        "IEEE Signal Processing Magazine", "25", "41-56", models=("csp",),
    ),
    "carrara2023": Source(
        "Carrara, I. and Papadopoulo, T.", 2023,
        "Classification of BCI-EEG based on augmented covariance matrix",
        "arXiv:2302.04508", doi="10.48550/arXiv.2302.04508", models=("acm",),
    ),
    "he2020": Source(
        "He, H. and Wu, D.", 2020,
        "Transfer learning for brain-computer interfaces: a Euclidean space data alignment approach",
        _BIOMEDICAL, "67", "399-410", "10.1109/TBME.2019.2913914",
    ),
    "holm1979": Source(
        "Holm, S.", 1979,
        "A simple sequentially rejective multiple test procedure",
        "Scandinavian Journal of Statistics", "6", "65-70",
    ),
    "ingolfsson2020": Source(
        "Ingolfsson, T. M. and Hersche, M. and Wang, X. and Kobayashi, N. and Cavigelli, L. and Benini, L.", 2020,
        "EEG-TCNet: an accurate temporal convolutional network for embedded motor-imagery brain-machine interfaces",
        "IEEE International Conference on Systems, Man, and Cybernetics", pages="2958-2965", is_conference=True,
        models=("tcnet",),
    ),
    "lawhern2018": Source(
        "Lawhern, V. J. and Solon, A. J. and Waytowich, N. R. and Gordon, S. M. and Hung, C. P. and Lance, B. J.", 2018,
        "EEGNet: a compact convolutional neural network for EEG-based brain-computer interfaces",
        "Journal of Neural Engineering", "15", "056013", "10.1088/1741-2552/aace8c", models=("eegnet",),
    ),
    "liang2025": Source(
        "Liang, W. and Allison, B. Z. and Xu, R. and He, X. and Wang, X. and Cichocki, A. and others", 2025,
        "SecNet: a second order neural network for MI-EEG",
        "Information Processing and Management", "62", "104012", "10.1016/j.ipm.2024.104012", models=("secnet",),
    ),
    "mane2021": Source(
        "Mane, R. and Chew, E. and Chua, K. and Ang, K. K. and Robinson, N. and Vinod, A. P. and others", 2021,
        "FBCNet: a multi-view convolutional neural network for brain-computer interface",
        "arXiv:2104.01233", models=("fbcnet",),
    ),
    "pan2022": Source(
        "Pan, Y.-T. and Chou, J.-L. and Wei, C.-S.", 2022,
        "MAtt: a manifold attention network for EEG decoding",
        "Advances in Neural Information Processing Systems", "35", "31116-31129", is_conference=True, models=("matt",),
    ),
    "pfurtscheller1999": Source(
        "Pfurtscheller, G. and Lopes da Silva, F. H.", 1999,
        "Event-related EEG/MEG synchronization and desynchronization: basic principles",
        "Clinical Neurophysiology", "110", "1842-1857", "10.1016/S1388-2457(99)00141-8",
    ),
    "rivet2009": Source(
        "Rivet, B. and Souloumiac, A. and Attina, V. and Gibert, G.", 2009,
        "xDAWN algorithm to enhance evoked potentials: application to brain-computer interface",
        _BIOMEDICAL, "56", "2035-2043", models=("xdawn",),
    ),
    "schirrmeister2017": Source(
        "Schirrmeister, R. T. and Springenberg, J. T. and Fiederer, L. D. J. and Glasstetter, M. and others", 2017,
        "Deep learning with convolutional neural networks for EEG decoding and visualization",
        "Human Brain Mapping", "38", "5391-5420", "10.1002/hbm.23730", models=("shallow", "deep"),
    ),
    "song2022": Source(
        "Song, Y. and Zheng, Q. and Liu, B. and Gao, X.", 2022,
        "EEG Conformer: convolutional transformer for EEG decoding and visualization",
        "IEEE Transactions on Neural Systems and Rehabilitation Engineering", "31", "710-719",
        "10.1109/TNSRE.2022.3230250", models=("conformer",),
    ),
    "wei2019": Source(
        "Wei, C.-S. and Koike-Akino, T. and Wang, Y.", 2019,
        "Spatial component-wise convolutional network (SCCNet) for motor-imagery EEG classification",
        "9th International IEEE/EMBS Conference on Neural Engineering", pages="328-331", is_conference=True,
        models=("sccnet",),
    ),
    "wilcoxon1945": Source(
        "Wilcoxon, F.", 1945,
        "Individual comparisons by ranking methods",
        "Biometrics Bulletin", "1", "80-83", "10.2307/3001968",
    ),
    "wolpaw2002": Source(
        "Wolpaw, J. R. and Birbaumer, N. and McFarland, D. J. and Pfurtscheller, G. and Vaughan, T. M.", 2002,
        "Brain-computer interfaces for communication and control",
        "Clinical Neurophysiology", "113", "767-791", "10.1016/S1388-2457(02)00057-3",
    ),
}
# fmt: on


def model_citation(model: str) -> str:
    """' [@key]' for the paper that introduced the model; empty where none is listed."""
    return "".join(f" [@{key}]" for key, source in SOURCES.items() if model in source.models)


def cited(paragraphs: Iterable[str]) -> dict[str, Source]:
    """The sources that these paragraphs cite, in alphabetical order."""
    keys = {key for paragraph in paragraphs for key in CITATION.findall(paragraph)}
    return {key: source for key, source in SOURCES.items() if key in keys}


def with_authors(paragraph: str) -> str:
    """With each citation written out, as in '(He and Wu, 2020)'."""
    return CITATION.sub(lambda found: f"({SOURCES[found[1]].short})" if found[1] in SOURCES else found[0], paragraph)
