# Each script installs the build somewhere and uses it there. Those that lack a program skip.
function(rota_package_test script label timeout)
  add_test(NAME package-${script}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(package-${script} PROPERTIES
    LABELS ${label} TIMEOUT ${timeout} SKIP_RETURN_CODE 77)
endfunction()

foreach(script prefix find-package units manuals)
  rota_package_test(${script} package 300)
endforeach()
rota_package_test(doctor package 300 $<TARGET_FILE:mock_nvml>)

rota_package_test(deb slow 1800)
rota_package_test(boot slow 3600)
rota_package_test(clone slow 7200)
