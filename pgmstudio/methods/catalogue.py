"""Every method that runs as a long job."""

from pgmstudio.methods.classifying import CLASSIFY, FEATURES
from pgmstudio.methods.families import DECOMPOSABLE, MORALISE, TEMPLATE, TO_BAYESIAN, TRIANGULATE
from pgmstudio.methods.learning import FIT, SAMPLE
from pgmstudio.methods.mixtures import CLUSTER, RECOMMEND
from pgmstudio.methods.networks import EDGES, NETWORK
from pgmstudio.methods.structure import LEARN
from pgmstudio.methods.temporal import (
    CLASSIFY_SEQUENCES,
    HMM,
    LEARN_DYNAMIC,
    STATE_SPACE,
    TRACK,
    UNROLL,
)
from pgmstudio.methods.using import EVALUATE, IMPUTE, PREDICT, SURPRISE, VALIDATE

METHODS = {
    method.command: method
    for method in (
        *(LEARN, FIT, SAMPLE, PREDICT, IMPUTE, SURPRISE, EVALUATE, VALIDATE),
        *(TEMPLATE, MORALISE, TRIANGULATE, TO_BAYESIAN, DECOMPOSABLE),
        *(CLASSIFY, FEATURES, CLUSTER, RECOMMEND),
        *(HMM, STATE_SPACE, LEARN_DYNAMIC, CLASSIFY_SEQUENCES, TRACK, UNROLL),
        *(NETWORK, EDGES),
    )
}
