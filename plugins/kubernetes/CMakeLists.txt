find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS
  *.cpp client/*.cpp lease/*.cpp nodes/*.cpp objects/*.cpp output/*.cpp pods/*.cpp sessions/*.cpp
  tools/*.cpp)
add_library(rota_kubernetes STATIC ${sources})
target_link_libraries(rota_kubernetes
  PUBLIC rota_server nlohmann_json::nlohmann_json
  PRIVATE rota_formats rota_local rota_local_common CURL::libcurl OpenSSL::SSL PkgConfig::Uv spdlog::spdlog)

add_subdirectory(pod_programs)
