name: sum
framework: jax
replicas: 2
command: [python3, sum.py]
