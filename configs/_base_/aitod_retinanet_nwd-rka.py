# NWD-RKA (Xu et al., 2022), with the published rule for an anchor that two objects want.
_base_ = "aitod_retinanet.py"

assigner = dict(_delete_=True, type="mmgauss.RankingAssigner", topk=3, constant=12.7, conflicts="last")
model = dict(train_cfg=dict(assigner=assigner))
