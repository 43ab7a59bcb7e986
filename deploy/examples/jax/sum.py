"""Each process brings its number plus one, and all of them print the sum."""

import os

import jax
import jax.numpy as jnp

jax.distributed.initialize(
    num_processes=int(os.environ["NUM_PROCESSES"]), process_id=int(os.environ["PROCESS_ID"])
)
mine = jnp.full(jax.local_device_count(), jax.process_index() + 1)
total = jax.pmap(lambda x: jax.lax.psum(x, "all"), axis_name="all")(mine)
print(f"process {jax.process_index()} of {jax.process_count()} has the sum {total.tolist()[0]}")
