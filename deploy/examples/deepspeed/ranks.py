"""Each rank that DeepSpeed's launcher starts brings its number plus one, and prints the sum."""

import os

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
print(f"rank {dist.get_rank()} in worker-{os.environ['ROTA_INDEX']} has the sum {int(total)}")
dist.barrier()
