// What each user spent, from Parquet files to Parquet files, through the connector of Beam's Python
// SDK. Start its expansion service first:
//
//   python -m apache_beam.runners.portability.expansion_service_main --port 8097
//       --fully_qualified_name_glob 'apache_beam.io.parquetio.*' --serve_loopback_worker

#include <joist/joist.h>
#include <joist/transforms/external.h>

// The files may have more columns, in any order.
struct Purchase {
  static constexpr std::array kFieldNames{"user", "cents"};
  std::string user;
  int64_t cents = 0;
};

struct Total {
  static constexpr std::array kFieldNames{"user", "cents"};
  std::string user;
  int64_t cents = 0;
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  std::string service = "localhost:8097";
  joist::OptionParser parser("Sums the column 'cents' for each 'user' of some Parquet files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");
  parser.Optional("expansion_service", service, "HOST:PORT of Beam's Python expansion service");
  joist::Pipeline pipeline(parser.Parse(argc, argv));

  const auto read =
      joist::PythonTransform("apache_beam.io.parquetio.ReadFromParquet",
                             joist::Arguments().Set("file_pattern", input).Set("as_rows", true));
  const auto write = joist::PythonTransform("apache_beam.io.parquetio.WriteToParquet",
                                            joist::Arguments().Set("file_path_prefix", output));
  const auto by_user = [](const Purchase& each) { return std::pair(each.user, each.cents); };
  const auto as_row = [](const std::pair<std::string, int64_t>& sum) {
    return Total{sum.first, sum.second};
  };

  const auto purchases = pipeline | joist::External<Purchase>(service, read);
  const auto sums = purchases | joist::Map(by_user) | joist::CombinePerKey(joist::Sum());
  sums | joist::Map(as_row) | joist::External<>(service, write);
  return pipeline.Run().Report();
}
