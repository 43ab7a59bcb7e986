#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "plugins/formats/json.h"
#include "tools/common/help_text.h"
#include "tools/rota/commands.h"
#include "tools/rota/completion.h"
#include "tools/rota/job_flags.h"

namespace rota {
namespace {

// The job that `submit` would make of these arguments and this file, or why not.
std::string jobOf(const Arguments& arguments, const std::string& file = "") {
  JobSource source{.fileName = "job.yaml", .text = file};
  try {
    runCommand({.name = "submit",
                .summary = "",
                .flags = jobFlags(source),
                .rest = Rest::afterDashes,
                .takeRest = appendTo(source.command),
                .run = [] { return kExitDone; }},
               arguments);
    return toJson(readJob(source));
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

std::string jobIn(const std::string& file) { return toJson(readJob({.text = file})); }

std::string usageErrorOf(const Arguments& arguments) {
  try {
    return "exit code " + std::to_string(runCommand(rotaCommand(), arguments));
  } catch (const ProgramError& error) {
    EXPECT_EQ(error.exitCode, kExitUsage);
    return error.what();
  }
}

TEST(SubmitFlags, MirrorTheJobFile) {
  EXPECT_EQ(jobOf({"--name=n",
                   "--queue=q",
                   "--priority=7",
                   "--replicas=2",
                   "--cpus=0.5",
                   "--memory=1G",
                   "--gpus=2",
                   "--gpu-type=A100",
                   "--resource=fpga=1",
                   "--env=A=b=c",
                   "--directory=d",
                   "--retries=3",
                   "--backoff=2s",
                   "--time-limit=1h",
                   "--stop-signal=INT",
                   "--stop-grace=5s",
                   "--array=0-9%2",
                   "--after=4,2",
                   "--after=3",
                   "--suspend",
                   "--",
                   "make"}),
            jobIn(R"({name: n, queue: q, priority: 7, replicas: 2, env: {A: b=c}, directory: d,
                      resources: {cpu: 0.5, memory: 1Gi, gpu: 2, gpuType: A100, fpga: 1},
                      retries: 3, backoff: 2s, timeLimit: 1h, stop: {signal: INT, grace: 5s},
                      array: 0-9%2, after: [2, 3, 4], suspend: true, command: [make]})"));
}

TEST(SubmitFlags, MirrorItsFieldsForPlacementAndFailure) {
  EXPECT_EQ(jobOf({"--preemptible", "--gpus=0.25", "--node-selector=rack=a1", "--exclude-nodes=a,b",
                   "--exclude-nodes=c", "--within=zone", "--start-deadline=1m", "--stall-limit=20m",
                   "--on-stall=warn", "--time-limit=1h", "--time-warning=5m",
                   "--time-warning-signal=USR2", "--retry-lost=no", "--retry-rule=75=free",
                   "--retry-rule=1,OutOfMemory,2=fail", "--on-end=echo a, b"},
                  "{command: make, excludeNodes: [d], retryRules: [{exitCodes: [9]}]}"),
            jobIn(R"({command: make, preemptible: true, resources: {gpu: 0.25}, within: zone,
                      nodeSelector: {rack: a1}, excludeNodes: [a, b, c], startDeadline: 1m,
                      stallLimit: 20m, onStall: warn, timeLimit: 1h, retryLost: false,
                      timeWarning: {before: 5m, signal: USR2}, onEnd: "echo a, b",
                      retryRules: [{exitCodes: [75], action: free},
                                   {exitCodes: [1, 2], reasons: [OutOfMemory], action: fail}]})"));
}

TEST(SubmitFlags, ApplyBeforeTheFrameworkShapesTheJob) {
  EXPECT_EQ(jobOf({"--replicas=2", "--gpus=1", "--framework=mpich", "--slots=3", "--image=i",
                   "--deadline=1h", "--", "mpirun"}),
            jobIn(R"({framework: mpich, mpi: {slots: 3}, deadline: 1h, roles: {
                      launcher: {command: [mpirun], image: i},
                      worker: {replicas: 2, resources: {gpu: 1}, image: i}}})"));
}

TEST(SubmitFlags, AddToTheFilesEndpointsAndData) {
  EXPECT_EQ(
      jobOf({"--endpoint=ssh,api:80", "--mount=v:/b", "--stage-in=s:a=b", "--kind=service"},
            "{command: c, endpoints: 'ssh, jupyter', mounts: /a, stageIn: {from: 's:c', to: d}}"),
      jobIn(R"({command: c, kind: service, endpoints: [ssh, jupyter, {name: api, port: 80}],
                      mounts: [/a, 'v:/b'], stageIn: ['s:c=d', 's:a=b']})"));
}

TEST(SubmitFlags, SetTheKubernetesBlockOfAJobWithAnImage) {
  EXPECT_EQ(jobOf({"--image=i", "--account", "--sudo", "--run-as-user=0", "--host-network",
                   "--pull-secrets=a,b", "--tolerations=team=a:NoSchedule,spot"},
                  "image: old"),
            jobIn(R"({image: i, kubernetes: {account: true, sudo: true, runAsUser: 0,
                      hostNetwork: true, pullSecrets: [a, b],
                      tolerations: [{key: spot}, {key: team, value: a, effect: NoSchedule}]}})"));
  EXPECT_EQ(jobOf({"--sudo", "--", "ls"}), "--sudo: needs a job with an image");
  EXPECT_EQ(jobOf({"--on-host"}, "{image: i, command: c, kubernetes: {sudo: true}}"),
            jobIn("command: c"));
}

TEST(UpdateCommand, RefusesAGroupThatIsWrittenWrong) {
  for (const auto& [change, problem] : std::map<std::string, std::string>{
           {"minResources=4", "like cpu=4,memory=16Gi,gpu=2"},
           {"minResources=cpu=1,", "like cpu=4,memory=16Gi,gpu=2"},
           {"minResources=gpu=1,nvidia.com/gpu=1", R"("gpu" is given twice)"},
           {"minResources=gpus=1", "is not cpu, memory, gpu or a name with a domain"},
           {"minResources=gpu=0.5", "whole number"},
           {"minMember=0", "minMember=none"}}) {
    const std::string error = usageErrorOf({"update", "3", change});
    EXPECT_NE(error.find(problem), std::string::npos) << error;
  }
}

TEST(SubmitFlags, OnHostDropsImagesAndACommandSparesHelpers) {
  EXPECT_EQ(jobOf({"--on-host"}, "{image: i, stageIn: 's:a=b'}"),
            "job.yaml:1: command: must name a program");
  EXPECT_EQ(
      jobOf({"--on-host", "--", "new"},
            "roles: {a: {image: i}, b: {image: j, command: old}, c: {daemon: yes, command: [d]}}"),
      jobIn("roles: {a: {command: [new]}, b: {command: [new]}, c: {daemon: yes, command: [d]}}"));
}

TEST(SubmitFlags, ReadPublicKeysFromAFile) {
  const std::string path = testing::TempDir() + "rota-key-" + std::to_string(getpid());
  std::ofstream(path) << "# mine\r\nssh-rsa AAAA $(a), 'b'\r\n\nssh-rsa AAAAB\n";
  EXPECT_EQ(jobOf({"--ssh-key", path, "--", "c"}),
            jobIn(R"({command: [c], sshKeys: ["ssh-rsa AAAA $(a), 'b'", ssh-rsa AAAAB]})"));
  std::ofstream(path) << "-----BEGIN OPENSSH PRIVATE KEY-----\nhush\n";
  EXPECT_EQ(jobOf({"--ssh-key", path, "--", "c"}),
            "--ssh-key: " + path + " is a private key; give the public one, which ends in .pub");
  std::filesystem::remove(path);
  EXPECT_TRUE(
      jobOf({"--ssh-key", path, "--", "c"}).starts_with("--ssh-key: cannot read the key file"));
}

TEST(SubmitFlags, OverrideTheFileAndLeaveTheRest) {
  EXPECT_EQ(jobOf({"--cpus", "8", "--cpus", "4", "--env", "A=flag", "--name=", "--", "other"},
                  "{name: n, env: {B: job}, roles: {main: {command: make, env: {A: role},"
                  "resources: {cpu: 2, gpu: 1}}}}"),
            jobIn("{env: {A: flag, B: job}, roles: {main: {command: [other],"
                  "resources: {cpu: 4, gpu: 1}}}}"));
}

TEST(SubmitFlags, PassArgumentsByteForByte) {
  const Arguments command{"echo", "--help", "--", "", "[a,b]", "{}", "a\xff\n", "++"};
  Arguments arguments{"--name", "[a,b]", "--env", "A=", "--env", "B={}", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  EXPECT_EQ(
      jobOf(arguments),
      toJson(JobSpec{.name = "[a,b]",
                     .env = {{"A", ""}, {"B", "{}"}},
                     .roles = {{.command = command, .resources = Resources{.cpu = kWhole}}}}));
}

TEST(SubmitFlags, AreNamedWhenTheyAreWrong) {
  const std::string file = "command: make\npriority: 5";
  EXPECT_EQ(jobOf({"--priority", "0"}, file), "--priority: must be from 1 to 1000");
  EXPECT_TRUE(jobOf({"--gpus", "1.5"}, file).starts_with("--gpus: must be"));
  EXPECT_EQ(jobOf({"--retry-rule", "1=skip"}, file),
            R"(--retry-rule: "skip" is not one of retry, free, fail, failJob)");
  EXPECT_TRUE(jobOf({"--retry-rule", "Bored=fail"}, file).starts_with("--retry-rule: "));
  EXPECT_EQ(jobOf({"--gpu-type", "T4"}, file), "--gpu-type: is given, but no GPU is asked for");
  EXPECT_EQ(jobOf({"--env", "A"}, file), R"(--env: "A" is not NAME=VALUE)");
  EXPECT_EQ(jobOf({"--replicas", "2"}, "roles: {a: {command: x}, b: {command: y}}"),
            "--replicas: applies to a job with one role, and job.yaml has 2");
}

TEST(CommandLine, BadUsageSaysWhatIsWrong) {
  EXPECT_EQ(usageErrorOf({"lsit"}), R"(unknown command "lsit"; did you mean list?)");
  EXPECT_EQ(usageErrorOf({"submit", "--gpu=1"}), R"(unknown flag "--gpu"; did you mean --gpus?)");
  EXPECT_EQ(usageErrorOf({"run", "python3", "train.py"}),
            R"(unexpected argument "train.py"; put -- before a command to run)");
  EXPECT_EQ(usageErrorOf({"run"}), "there is nothing to run");
  EXPECT_EQ(usageErrorOf({"priority", "3"}), "N is missing");
  EXPECT_EQ(usageErrorOf({"kill", "3", "train"}),
            R"(JOB: "train" is not a job id; `rota list --all` shows them)");
  EXPECT_EQ(usageErrorOf({"node", "drian", "n1"}),
            R"(unknown command "drian"; did you mean drain?)");
  EXPECT_EQ(usageErrorOf({"update", "3", "queue="}),
            R"(FIELD=VALUE: "queue=" has no value, as in timeLimit=4h)");
  EXPECT_EQ(usageErrorOf({"completion", "csh"}), R"(SHELL: "csh" is not one of bash, zsh, fish)");
}

TEST(CommandLine, PassesOnUnknownFlagsInOrder) {
  std::string home;
  Arguments rest;
  const Command up{.name = "up",
                   .summary = "",
                   .flags = {{"--home", "DIR", "", into(home)}},
                   .rest = Rest::unknown,
                   .takeRest = appendTo(rest),
                   .run = [] { return 7; }};
  EXPECT_EQ(runCommand(up, {"--cpus", "4", "--home", "h", "--resource=a=1", "--quiet"}), 7);
  EXPECT_EQ(home, "h");
  EXPECT_EQ(rest, (Arguments{"--cpus", "4", "--resource=a=1", "--quiet"}));
}

TEST(CommandLine, EachCommandCanBeMadeAlone) {
  for (const Command& command : rotaCommand().subcommands) {
    const std::vector<Command> alone = rotaCommand(command.name).subcommands;
    ASSERT_EQ(alone.size(), 1) << command.name;
    EXPECT_EQ(alone[0].name, command.name);
  }
}

TEST(CommandLine, EveryCommandsHelpHasAnExample) {
  for (const Command& command : rotaCommand().subcommands) {
    if (command.rest != Rest::all) {
      EXPECT_NE(helpText(command, "rota " + command.name).find("\nExamples:\n"), std::string::npos)
          << command.name;
    }
  }
}

TEST(CompletionDeathTest, BashCompletesCommandsFlagsAndChoices) {
  const std::string script = completionScript(rotaCommand(), "bash") + R"sh(
    try() {
      COMP_WORDS=(rota "$@") COMP_CWORD=$#
      _rota rota "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
      printf '%s;' "${COMPREPLY[*]}" >&2
    }
    try res; try submit --gp; try list --state ki; try completion z; try run -- make --gp
    try node d; try node drain --n)sh";
  EXPECT_EXIT(execlp("bash", "bash", "-c", script.c_str(), nullptr), testing::ExitedWithCode(0),
              "^resume restore;--gpus --gpu-type;killing killed;zsh;;drain disable;--note;$");
}

}  // namespace
}  // namespace rota
