file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rota_dashboard STATIC ${sources})
rota_add_schemas(rota_dashboard)
target_link_libraries(rota_dashboard
  PUBLIC rota_server rota_replay PRIVATE rota_local_common spdlog::spdlog Threads::Threads)

set_source_files_properties(pages.cpp PROPERTIES
  OBJECT_DEPENDS "${pages}" COMPILE_DEFINITIONS ROTA_PAGES="${pages_folder}")
add_dependencies(rota_dashboard rota_pages)
