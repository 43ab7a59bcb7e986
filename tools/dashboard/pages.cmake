# Builds the pages into pages/ of the including folder's build folder. Their libraries are
# installed there too, so that the source tree stays clean.
find_program(NPM npm REQUIRED)

set(npm_folder ${CMAKE_CURRENT_BINARY_DIR}/npm)
set(npm_files .npmrc package.json package-lock.json)
list(TRANSFORM npm_files PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
add_custom_command(
  OUTPUT ${npm_folder}/installed
  COMMAND ${CMAKE_COMMAND} -E make_directory ${npm_folder}
  COMMAND ${CMAKE_COMMAND} -E copy ${npm_files} ${npm_folder}
  COMMAND ${CMAKE_COMMAND} -E chdir ${npm_folder} ${NPM} ci --omit=dev --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${npm_folder}/installed
  DEPENDS ${CMAKE_CURRENT_LIST_DIR}/package-lock.json
  COMMENT "Installing Preact and esbuild"
  VERBATIM)

set(pages_source ${CMAKE_CURRENT_LIST_DIR}/src)
set(pages_folder ${CMAKE_CURRENT_BINARY_DIR}/pages)
file(GLOB_RECURSE pages_inputs CONFIGURE_DEPENDS ${pages_source}/*)
add_custom_command(
  OUTPUT ${pages_folder}/index.html ${pages_folder}/app.js ${pages_folder}/app.css
         ${pages_folder}/icon.svg
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${npm_folder}/node_modules
          ${npm_folder}/node_modules/.bin/esbuild ${pages_source}/app.tsx --bundle --minify
          --format=esm --target=es2022 --log-level=warning --outdir=${pages_folder}
  COMMAND ${CMAKE_COMMAND} -E copy ${pages_source}/index.html ${pages_source}/icon.svg
          ${pages_folder}
  DEPENDS ${npm_folder}/installed ${pages_inputs} ${CMAKE_CURRENT_LIST_DIR}/tsconfig.json
  COMMENT "Bundling the dashboard's pages"
  VERBATIM)
