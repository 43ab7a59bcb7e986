# What `cmake --install` puts where. docs/install.md describes it.

add_library(Rota::client ALIAS rota_client)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(made ${PROJECT_BINARY_DIR}/package)
set(libexec ${CMAKE_INSTALL_LIBEXECDIR}/rota)
set(share ${CMAKE_INSTALL_DATADIR}/rota)
set(schemas ${share}/schemas)

# The programs find each other in one folder, and bin/ has links to those that people run.
set(public rota rotad rota-agent rota-replay)
set(helpers rota-doctor rota-shim rota-endpoints rota-pod rota-sudo rota_ssh_accounts)
install(TARGETS ${public} ${helpers}
  RUNTIME DESTINATION ${libexec}/.new LIBRARY DESTINATION ${libexec}/.new)
install(PROGRAMS deploy/systemd/rota-stop-pods DESTINATION ${libexec}/.new)
configure_file(deploy/cmake/finish.cmake.in ${made}/finish.cmake @ONLY)
install(SCRIPT ${made}/finish.cmake)

# Man pages and completions, from the programs themselves.
set(steps)
foreach(program IN LISTS public)
  list(APPEND steps COMMAND ${program} --write-man-pages ${made}/man1)
endforeach()
add_custom_command(OUTPUT ${made}/man1/rota.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${made}/man1
  ${steps}
  COMMAND rota completion bash > ${made}/rota
  COMMAND rota completion zsh > ${made}/_rota
  COMMAND rota completion fish > ${made}/rota.fish
  DEPENDS ${public}
  COMMENT "Writing man pages and completions")
add_custom_target(installable ALL DEPENDS ${made}/man1/rota.1)
add_dependencies(installable ${helpers})
install(DIRECTORY ${made}/man1 TYPE MAN)
install(FILES ${made}/rota DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${made}/_rota DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES ${made}/rota.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# The manual keeps the repository's layout, for its links.
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY deploy/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy
  FILES_MATCHING REGEX "\\.(md|yaml|py|c)$" PATTERN __pycache__ EXCLUDE)

install(DIRECTORY deploy/chart deploy/etc deploy/images DESTINATION ${share} USE_SOURCE_PERMISSIONS)
install(DIRECTORY deploy/monitoring DESTINATION ${share} OPTIONAL
  FILES_MATCHING REGEX "\\.(json|ya?ml)$" REGEX "test[^/]*$" EXCLUDE)
foreach(folder core rpc plugins/remote)
  install(DIRECTORY ${folder}/schema DESTINATION ${schemas}/${folder})
endforeach()

# The C++ client. Its headers need none of Cap'n Proto's.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/rota)
set(generated ${PROJECT_BINARY_DIR}/generated)
install(FILES core/gap_vector.h core/record.h core/shared.h DESTINATION ${headers}/core)
install(DIRECTORY ${generated}/core/schema DESTINATION ${headers}/core
  FILES_MATCHING REGEX "/[a-z_]+\\.h$")
install(FILES rpc/client.h rpc/client_session.h DESTINATION ${headers}/rpc)
install(FILES ${generated}/rpc/schema/api.h DESTINATION ${headers}/rpc/schema)

foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
  get_target_property(folders rota_core ${property})
  list(TRANSFORM folders REPLACE ".+" "$<BUILD_INTERFACE:\\0>")
  set_property(TARGET rota_core PROPERTY ${property} ${folders})
endforeach()
set_target_properties(rota_client PROPERTIES EXPORT_NAME client)
set_target_properties(rota_core PROPERTIES EXPORT_NAME core)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Rota)
install(TARGETS rota_client rota_core EXPORT RotaTargets INCLUDES DESTINATION ${headers})
install(EXPORT RotaTargets NAMESPACE Rota:: DESTINATION ${package})
configure_package_config_file(deploy/cmake/RotaConfig.cmake.in ${made}/RotaConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS schemas)
write_basic_package_version_file(${made}/RotaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${made}/RotaConfig.cmake ${made}/RotaConfigVersion.cmake DESTINATION ${package})
