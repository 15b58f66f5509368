"""Fine-tunes distilgpt2 for a few steps on "cuda". The script knows nothing of atguard.

Each run resumes from a checkpoint halfway, and must match an unbroken one on the CPU.
"""

import math
import sys
import tempfile
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel

NAME = "distilbert/distilgpt2"
STEPS = 4
# A GPU's dropout draws other numbers than the CPU's.
NO_DROPOUT = {"attn_pdrop": 0.0, "embd_pdrop": 0.0, "resid_pdrop": 0.0}
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 5e-2, torch.float16: 2e-2}

text = (Path(__file__).parent / "demo" / "opticks.txt").read_text()[:3000]
ids = AutoTokenizer.from_pretrained(NAME)(text, return_tensors="pt").input_ids
batches = ids[0, : STEPS * 2 * 32].view(STEPS, 2, 32)


def load(source: str, device: str) -> tuple[PreTrainedModel, torch.optim.Optimizer]:
    model = AutoModelForCausalLM.from_pretrained(source, **NO_DROPOUT).to(device).train()
    return model, torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)


def resume(
    model: PreTrainedModel, optimizer: torch.optim.Optimizer
) -> tuple[PreTrainedModel, torch.optim.Optimizer]:
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        torch.save(optimizer.state_dict(), f"{folder}/optimizer.pt")
        model, optimizer = load(folder, "cuda")
        optimizer.load_state_dict(torch.load(f"{folder}/optimizer.pt"))
    return model, optimizer


def fine_tune(device: str, dtype: torch.dtype) -> list[float]:
    model, optimizer = load(NAME, device)
    scaler = torch.amp.GradScaler(device, init_scale=256, enabled=dtype == torch.float16)
    losses = []
    for step, batch in enumerate(batches.to(device)):
        if device == "cuda" and step == STEPS // 2:
            model, optimizer = resume(model, optimizer)
        with torch.autocast(device, dtype, enabled=dtype != torch.float32):
            loss = model(batch, labels=batch).loss
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        losses.append(loss.item())
    print(device, dtype, *(f"{loss:.5f}" for loss in losses), flush=True)
    return losses


print("cuda is", torch.cuda.get_device_name())
expected = fine_tune("cpu", torch.float32)
for dtype, tolerance in TOLERANCES.items():
    pairs = zip(fine_tune("cuda", dtype), expected, strict=True)
    if not all(math.isclose(loss, wanted, rel_tol=tolerance) for loss, wanted in pairs):
        sys.exit(f"the losses in {dtype} are not the CPU's")
print(f"The losses match. Peak memory on cuda: {torch.cuda.max_memory_allocated() >> 20} MiB")
