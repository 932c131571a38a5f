#include "driver_command.h"

#include <string_view>
#include <system_error>
#include <vector>

#include "joist/cluster/installation.h"
#include "joist/cluster/local_jvm.h"
#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "master.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAdvice = "Set SPARK_HOME to a distribution of Spark 4.";

// The jar is named spark-core_SCALA-VERSION.jar.
absl::Status CheckVersion(const fs::path& jars) {
  std::error_code unreadable;
  for (const fs::directory_entry& jar : fs::directory_iterator(jars, unreadable)) {
    const std::string name = jar.path().stem();
    if (!name.starts_with("spark-core_")) continue;
    const std::string version = name.substr(name.find('-', name.find('_')) + 1);
    if (version.starts_with("4.")) return absl::OkStatus();
    return absl::FailedPreconditionError(Format("{} holds Spark {}, which Joist cannot run on. {}",
                                                jars.native(), version, kAdvice));
  }
  return absl::FailedPreconditionError(
      Format("{} has no spark-core jar. {}", jars.native(), kAdvice));
}

std::vector<std::string> JavaOptions() {
  std::vector<std::string> options =
      JvmOptions({"java.io", "java.lang", "java.lang.invoke", "java.lang.reflect", "java.net",
                  "java.nio", "java.util", "java.util.concurrent", "java.util.concurrent.atomic",
                  "jdk.internal.ref", "sun.nio.ch"});
  options.emplace_back("-Dio.netty.tryReflectionSetAccessible=true");
  return options;
}

}  // namespace

absl::StatusOr<SparkInstallation> FindSpark() {
  SparkInstallation spark;
  JOIST_ASSIGN_OR_RETURN(spark.jars, FindDistribution("spark", "SPARK_HOME", "jars"));
  JOIST_RETURN_IF_ERROR(CheckVersion(spark.jars));
  JOIST_ASSIGN_OR_RETURN(spark.adapter, FindAdapterJar("spark"));
  JOIST_ASSIGN_OR_RETURN(spark.java, FindJava());
  return spark;
}

absl::StatusOr<Command> MakeDriverCommand(const std::string& master, const fs::path& directory) {
  JOIST_ASSIGN_OR_RETURN(const SparkInstallation spark, FindSpark());
  std::string address = "127.0.0.1";
  if (!master.empty()) {
    JOIST_ASSIGN_OR_RETURN(address, OwnAddressTowards(master));
  }
  address = Variable("SPARK_LOCAL_IP", address);
  const std::string settings = Variable("SPARK_CONF_DIR", spark.jars.parent_path() / "conf");

  // In a session of its own the driver survives this process, and decides itself when to exit.
  Command command{
      .arguments = {"setsid", "--fork", "--wait", spark.java},
      .variables = {{"SPARK_CONF_DIR", settings},
                    {"SPARK_LOCAL_IP", address},  // Else its page is on all interfaces.
                    {"SPARK_LOCAL_HOSTNAME", Variable("SPARK_LOCAL_HOSTNAME", address)}}};
  std::vector<std::string>& words = command.arguments;
  const std::vector<std::string> options = JavaOptions();
  words.insert(words.end(), options.begin(), options.end());

  if (const std::string heap = Variable("SPARK_DRIVER_MEMORY"); !heap.empty()) {
    words.push_back("-Xmx" + heap);
  }
  std::string class_path =
      Format("{}:{}:{}/*", settings, spark.adapter.native(), spark.jars.native());
  if (const std::string more = Variable("SPARK_DIST_CLASSPATH"); !more.empty()) {
    class_path += ":" + more;
  }

  // The 4 lets a local task fail as often as one on a cluster.
  words.insert(words.end(), {"-cp", class_path, "joist.spark.Driver", directory,
                             master.empty() ? "local[*,4]" : master});
  return command;
}

}  // namespace joist::internal
