rota_suite(replay-test LABEL unit LIBRARIES rota_replay PROGRAMS rota-replay)
