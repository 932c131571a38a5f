// Runs one pipeline that calls other SDKs or, with no --case, serves transforms to them.

#include "cases.h"

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string name;
  std::string address;
  joist::test::Services services;
  joist::OptionParser parser;
  parser.Optional("case", name, "The pipeline to run");
  parser.Optional("listen", address, "HOST:PORT to serve on");
  parser.Optional("cpp", services.cpp, "HOST:PORT of a C++ expansion service");
  parser.Optional("python", services.python, "HOST:PORT of a Python expansion service");
  parser.Optional("java", services.java, "HOST:PORT of a Java expansion service");
  parser.Optional("transform", services.transform, "For the cases that take any transform");
  const joist::PipelineOptions options = parser.Parse(argc, argv);

  if (name.empty()) {
    joist::ExpansionService service(options);
    joist::test::AddServedTransforms(service);
    return service.Serve(address);
  }
  const joist::Pipeline pipeline(options);
  joist::test::ExternalCases().at(name)(pipeline, services);
  return pipeline.Run().Report();
}
