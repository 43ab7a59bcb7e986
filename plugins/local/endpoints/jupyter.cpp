#include "core/wording.h"
#include "plugins/local/endpoints/web_program.h"

namespace rota::local {
namespace {

class Jupyter final : public Opening {
 public:
  Jupyter(const OpeningRequest& request, const std::string& address)
      : program_(request, address, request.spec.port.value_or(0)) {
    const Path notebooks = std::filesystem::current_path() / request.spec.directory;
    if (!std::filesystem::is_directory(notebooks)) {
      throw std::runtime_error("the pod has no directory " + notebooks.string());
    }
    // It wins over the owner's files and variables, which might turn the token off. Before
    // version 2, Jupyter's server has the token in ServerApp.
    const Path config = program_.write(
        "config.json", concat(R"({"IdentityProvider": {"token": ")", request.access.keys.token,
                              R"("}, "ServerApp": {"token": ")", request.access.keys.token,
                              R"("}, "LabApp": {"news_url": null}})"));
    program_.start(
        {"jupyter-lab", "--config=" + config.string(), "--no-browser", "--allow-root",
         "--ip=" + address, concat("--port=", program_.port()), "--ServerApp.port_retries=0",
         "--ServerApp.root_dir=" + notebooks.string(),
         "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"},
        {{"JUPYTER_RUNTIME_DIR", program_.folder()}});  // Its files there hold the token.
  }

  EndpointReport advance() override {
    return {.accepting = program_.listens(), .port = program_.port()};
  }

  Instant due() const override { return program_.due(); }

 private:
  WebProgram program_;
};

}  // namespace

std::unique_ptr<Opening> openJupyter(const OpeningRequest& request) {
  return std::make_unique<Jupyter>(request, listeningAddress(request.host()));
}

}  // namespace rota::local
