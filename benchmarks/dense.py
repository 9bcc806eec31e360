"""The peer of ranking: the published NWD-RKA algorithm, on the whole matrix of objects by anchors."""

import torch
from mmdet.models.task_modules import AssignResult, BaseAssigner
from mmdet.registry import TASK_UTILS


def _points(boxes):
    return torch.cat([boxes[:, :2] + boxes[:, 2:], boxes[:, 2:] - boxes[:, :2]], 1) / 2


def plain_nwd(objects, priors):
    """The formula as it is printed: the distance of the centres, and that of the half sides."""
    a, b = _points(objects)[:, None], _points(priors)
    squared = (a[..., :2] - b[..., :2]).square().sum(-1) + (a[..., 2:] - b[..., 2:]).square().sum(-1)
    return torch.exp(-squared.sqrt() / 12.8)


def dense_nwd(objects, priors):
    """The same in place, in the room of two matrices."""
    a, b = (_points(boxes).T.contiguous() for boxes in (objects, priors))
    total = (a[0, :, None] - b[0]).square_()
    for k in (1, 2, 3):
        total += (a[k, :, None] - b[k]).square_()
    return total.sqrt_().div_(-12.8).exp_()


@TASK_UTILS.register_module()
class DenseRanking(BaseAssigner):
    def __init__(self, topk=2, in_place=True):
        self.topk, self.nwd = topk, dense_nwd if in_place else plain_nwd

    def assign(self, pred_instances, gt_instances, gt_instances_ignore=None):
        scores = self.nwd(gt_instances.bboxes, pred_instances.priors)
        best = scores.amax(0)
        assigned = torch.where(best < 0.3, 0, -1)
        for index, (row, least) in enumerate(zip(scores, scores.topk(self.topk).values[:, -1], strict=True)):
            assigned[row >= least] = index + 1
        labels = torch.where(assigned > 0, gt_instances.labels[assigned - 1], -1)
        return AssignResult(len(scores), assigned, best, labels)
