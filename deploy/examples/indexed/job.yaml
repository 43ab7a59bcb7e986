name: squares
framework: indexed
array: 0-3
command: echo $((JOB_COMPLETION_INDEX * JOB_COMPLETION_INDEX))
