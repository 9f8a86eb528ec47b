# Card-fraud MLP with periodic validation.
import time

import torch
from sklearn.metrics import roc_auc_score
from torch import nn

torch.backends.cuda.matmul.allow_tf32 = True
torch.manual_seed(0)
BATCH, EVAL_EVERY = 65536, 12

x = torch.randn(2_000_000, 64, device="cuda")
y = (x[:, 0] * x[:, 1] + x[:, 2] + torch.randn(len(x), device="cuda") > 2).float()
x_val, y_val = x[:500_000], y[:500_000].cpu().numpy()
x_train, y_train = x[500_000:], y[500_000:]
with torch.device("cuda"):
    net = nn.Sequential(
        nn.Linear(64, 2048),
        nn.ReLU(),
        nn.Linear(2048, 2048),
        nn.ReLU(),
        nn.Linear(2048, 2048),
        nn.ReLU(),
        nn.Linear(2048, 1),
        nn.Flatten(0),
    )
opt = torch.optim.Adam(net.parameters(), lr=3e-4, fused=True)


def fit(steps: int) -> None:
    for _ in range(steps):
        rows = torch.randint(len(x_train), (BATCH,), device="cuda")
        loss = nn.functional.binary_cross_entropy_with_logits(net(x_train[rows]), y_train[rows])
        opt.zero_grad()
        loss.backward()
        opt.step()


@torch.no_grad()
def predict() -> torch.Tensor:
    scores = torch.cat([net(part) for part in x_val.split(BATCH)])
    return scores.cpu()  # WAITS


fit(2)
predict()
curve, start = [], time.perf_counter()
while time.perf_counter() - start < 4.0:
    fit(EVAL_EVERY)
    val_scores = predict().numpy()
    auc = roc_auc_score(y_val, val_scores)  # CAUSE
    curve.append(auc)
print(f"{len(curve) * EVAL_EVERY / (time.perf_counter() - start):.1f} steps/s, best AUC {max(curve):.4f}")
