# joist::kafka is a library of its own, so that other programs do not link librdkafka.

# Cyrus SASL's archive would bring Kerberos, LDAP and three databases with it.
joist_import(joist_rdkafka MODULES rdkafka SHARED sasl2)
joist_add_library(joist_kafka PUBLIC joist_sdk PRIVATE joist_rdkafka)
add_library(joist::kafka ALIAS joist_kafka)

joist_add_examples(joist::joist joist::kafka)

joist_add_tests(kafka_test joist::joist joist::kafka)
if(JOIST_BUILD_TESTS)
  target_include_directories(kafka_test PRIVATE ../test)
endif()
