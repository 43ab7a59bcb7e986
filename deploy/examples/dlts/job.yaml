# The ps runs the command, and the workers wait for its logins.
name: greet
framework: dlts
replicas: 2
resources: {cpu: 0.5}
command: |
  for host in $(cut -d' ' -f1 /job/hostfile); do
    ssh "$host" 'echo "$DLTS_ROLE_NAME $DLTS_ROLE_IDX of $DLTS_NUM_WORKER" >>/job/greetings'
  done
  cat /job/greetings
