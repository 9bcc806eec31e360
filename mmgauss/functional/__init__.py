"""The mathematics, as pure functions of tensors.

A measure takes ``(pred, target)``, broadcasts over the leading dimensions and returns one value per pair. The last
dimension says what a box is: see :mod:`mmgauss.functional.boxes`. Half precision is computed in float32.
"""

from .bhattacharyya import bhattacharyya, hellinger, probiou
from .boxes import bounds, corners
from .ewd import ewd_squared
from .gaussian import Gaussian
from .gcd import gcd_squared
from .histogram import joint_histogram
from .information import entropy, mutual_information, nid, nmi, variation_of_information
from .iou import iof, iou
from .kfiou import kfiou, mkiou
from .kld import kld
from .nid_loss import NIDLoss
from .nms import nms
from .p2p import p2p
from .pairwise import pairwise
from .similarity import similarity
from .squares import angle_term, anisotropic
from .voting import vote
from .wasserstein import nwd, wasserstein_squared
