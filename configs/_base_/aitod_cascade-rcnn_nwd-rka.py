# NWD-RKA (Xu et al., 2022) in the RPN's assignment, with the published rule for an anchor that two objects want.
_base_ = "aitod_cascade-rcnn.py"

assigner = dict(_delete_=True, type="mmgauss.RankingAssigner", topk=3, constant=12.7, conflicts="last")
model = dict(train_cfg=dict(rpn=dict(assigner=assigner)))
