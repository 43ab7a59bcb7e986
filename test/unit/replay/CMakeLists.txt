rota_suite(replay-test LABEL unit LIBRARIES rota_verify PROGRAMS rota-replay)
