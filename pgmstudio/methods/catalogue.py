"""Every method that runs as a long job."""

from pgmstudio.methods.classifying import CLASSIFY, FEATURES
from pgmstudio.methods.collective import COLLECTIVE
from pgmstudio.methods.deciding import DECIDE, DIAGNOSE
from pgmstudio.methods.explaining import SENSITIVITY, WHY
from pgmstudio.methods.expression import BICLUSTER, MODULES, MOTIFS
from pgmstudio.methods.families import DECOMPOSABLE, MORALISE, TEMPLATE, TO_BAYESIAN, TRIANGULATE
from pgmstudio.methods.independence import IMAP, STRUCTURE
from pgmstudio.methods.information import DISTANCE, INFORMATION, STRENGTHS
from pgmstudio.methods.learning import FIT, SAMPLE
from pgmstudio.methods.mixtures import CLUSTER, RECOMMEND
from pgmstudio.methods.networks import EDGES, NETWORK
from pgmstudio.methods.relational import GROUND, LEARN_RELATIONAL, SCHEMA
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
        *(SCHEMA, LEARN_RELATIONAL, GROUND, BICLUSTER, MOTIFS, MODULES, COLLECTIVE),
        *(STRUCTURE, IMAP, INFORMATION, STRENGTHS, DISTANCE, WHY, SENSITIVITY, DIAGNOSE, DECIDE),
    )
}
