#include "tools/rota/commands.h"
#include "tools/rota/connection.h"

int main(int argc, char** argv) {
  return rota::runProgram(argc, argv, [](const rota::Arguments& arguments) {
    try {
      return rota::runCommand(rota::rotaCommand(arguments.empty() ? "" : arguments[0]), arguments);
    } catch (const rota::Refused& refused) {
      return rota::reportRefusal(refused.refusal);
    } catch (const rota::Unreachable& error) {
      return rota::reportUnreachable(error);
    }
  });
}
