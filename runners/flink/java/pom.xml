<?xml version="1.0" encoding="UTF-8"?>
<!-- The adapter for Apache Flink. scripts/setup.d/flink builds it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>joist</groupId>
    <artifactId>joist-cluster</artifactId>
    <version>0</version>
    <relativePath>../../cluster/java/pom.xml</relativePath>
  </parent>
  <artifactId>joist-flink</artifactId>

  <properties>
    <flink.version>2.2.1</flink.version>
    <joist.mainClass>joist.flink.FlinkJob</joist.mainClass>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-runtime</artifactId>
      <version>${flink.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
