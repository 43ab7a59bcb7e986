"""One step of gradient descent, in which worker N pulls a shared weight towards N + 1."""

import tensorflow as tf

strategy = tf.distribute.MultiWorkerMirroredStrategy()
with strategy.scope():
    weight = tf.Variable(0.0, aggregation=tf.VariableAggregation.SUM)


def step() -> None:
    target = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group + 1, tf.float32)
    with tf.GradientTape() as tape:
        loss = (weight - target) ** 2
    weight.assign_sub(0.125 * tape.gradient(loss, weight))


strategy.run(step)
print(f"after a step on {strategy.num_replicas_in_sync} replicas, the weight is {weight.numpy()}")
