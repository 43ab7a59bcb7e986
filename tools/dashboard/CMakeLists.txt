include(pages.cmake)
set(pages_folder ${CMAKE_CURRENT_BINARY_DIR}/pages)
set(pages index.html app.js app.css icon.svg)
list(TRANSFORM pages PREPEND ${pages_folder}/)
add_custom_target(rota_pages DEPENDS ${pages})

add_subdirectory(server)
