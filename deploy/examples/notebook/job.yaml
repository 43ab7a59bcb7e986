# `rota endpoint list JOB` prints the URL. jupyter-lab must be on the PATH.
name: notebook
command: [sleep, infinity]
endpoints: [jupyter]
timeLimit: 8h
