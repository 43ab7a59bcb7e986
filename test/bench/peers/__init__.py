"""Measures Rota beside Slurm, Nomad, Ray and the bare floor. README.md has the method."""
